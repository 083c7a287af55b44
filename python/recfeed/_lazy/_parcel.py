"""A batch on its way from a worker. PyTorch would copy each tensor into fresh shared memory, and send its handle."""

import io
import pickle
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
import torch

from .._recfeed import address_of
from ._array import LazyArray
from ._array import rendered as rendered_array
from ._cells import STORED_AS
from ._fetch import Array
from ._memory import LEAST_RECYCLED_BYTES, Claim, Delivery, Outbox, inbox_for
from ._tensor import DTYPE_NAMES, as_array, as_tensor, is_lazy, rendered

_ALIGNMENT = 64

# Sending a handle takes longer than pickling this many bytes.
_MOST_PICKLED_BYTES = 1 << 16


class Parcel:
    """It is unpickled as the batch itself."""

    def __init__(self, token: str, deliveries: list[Delivery], pickled: bytes) -> None:
        self._contents = token, deliveries, pickled

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, self._contents


class Packer:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        # What the latest parcel needed for tensors that were in no block, as a guess at what the next will.
        self._loose_bytes = 0

    def pack(self, batch: Any, most_copied: int) -> Parcel:
        """A storage of more than `most_copied` bytes is left to PyTorch, which moves it to shared memory once."""
        file = io.BytesIO()
        pickler = _Pickler(file, self._outbox, self._loose_bytes, most_copied)
        pickler.dump(batch)
        self._loose_bytes = pickler.loose_bytes
        return Parcel(self._outbox.token, [self._outbox.send(claim) for claim in pickler.claims], file.getvalue())


class _Pickler(ForkingPickler):
    def __init__(self, file: io.BytesIO, outbox: Outbox, expected_bytes: int, most_copied: int) -> None:
        super().__init__(file)
        self.claims: list[Claim] = []
        self.loose_bytes = 0
        self._outbox, self._expected_bytes, self._most_copied = outbox, expected_bytes, most_copied
        self._room: Array = np.empty(0, np.uint8)
        self._held: list[Array] = []

    def reducer_override(self, value: Any) -> Any:
        if is_lazy(value):
            return _same, (self._rendered(value),)
        if type(value) is LazyArray:
            out = self._room_for(value._view, value.dtype.name)
            rendered_array(value, as_array(out))
            return _as_numpy, (out,)
        if type(value) is not torch.UntypedStorage or value.device.type != "cpu" or value.is_shared():
            return NotImplemented
        size = value.nbytes()
        if size > 0 and (reduced := self._in_block(value.data_ptr(), size)) is not None:
            return reduced
        if size == 0 or size > max(self._most_copied, _MOST_PICKLED_BYTES):
            return NotImplemented
        content = torch.empty(0, dtype=torch.uint8, device="cpu").set_(value).numpy()
        if size <= _MOST_PICKLED_BYTES:
            return _storage_of_bytes, (content.tobytes(),)
        if (room := self._take(size)) is None:
            return NotImplemented
        np.copyto(room, content)
        return self._in_block(address_of(room), size)

    def _rendered(self, tensor: Any) -> Any:
        out = self._room_for(tensor._array, DTYPE_NAMES[tensor.dtype])
        out = rendered(tensor, out).requires_grad_(tensor.requires_grad)
        return out if tensor.kind is torch.Tensor else out.as_subclass(tensor.kind)

    def _room_for(self, like: Array, dtype: str) -> Any:
        """An unwritten tensor."""
        if like.nbytes > _MOST_PICKLED_BYTES and (room := self._take(like.nbytes)) is not None:
            return as_tensor(room.view(STORED_AS[dtype]).reshape(like.shape), dtype)
        return torch.empty(like.shape, dtype=getattr(torch, dtype), device="cpu")

    def _take(self, size: int) -> Array | None:
        """The loose tensors of a batch share a block."""
        if size > len(self._room):
            room = self._outbox.take(max(size, self._expected_bytes - self.loose_bytes, LEAST_RECYCLED_BYTES))
            if room is None:
                self.loose_bytes += size
                return None
            self._room = room.base if isinstance(room.base, np.ndarray) else room
            self._held.append(room)
        taken, aligned = self._room[:size], size + -size % _ALIGNMENT
        self._room = self._room[aligned:]
        self.loose_bytes += aligned
        return taken

    def _in_block(self, address: int, size: int) -> Any:
        claim = self._outbox.claim_at(address)
        if claim is None:
            return None
        places = [place for place, known in enumerate(self.claims) if known is claim]
        self.claims += [] if places else [claim]
        return _storage_in_block, (places[0] if places else len(self.claims) - 1, address - claim.address, size)


def _same(value: Any) -> Any:
    return value


def _as_numpy(tensor: Any) -> Any:
    return tensor.numpy()


def _storage_of_bytes(content: bytes) -> Any:
    storage = torch.empty(len(content), dtype=torch.uint8, device="cpu")
    storage.numpy()[:] = np.frombuffer(content, np.uint8)
    return storage.untyped_storage()


def _storage_in_block(*_: int) -> Any:
    raise pickle.UnpicklingError("only a parcel has the blocks that this refers to")


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, blocks: list[Array]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._blocks = blocks

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) != (__name__, _storage_in_block.__name__):
            return super().find_class(module, name)
        blocks = self._blocks
        return lambda place, offset, size: as_tensor(blocks[place][offset : offset + size], "uint8").untyped_storage()


def _unpack(token: str, deliveries: list[Delivery], pickled: bytes) -> Any:
    inbox = inbox_for(token)
    # It is gone if the loop is, while PyTorch's thread for pinning still reads.
    return None if inbox is None else _Unpickler(pickled, inbox.receive(deliveries)).load()
