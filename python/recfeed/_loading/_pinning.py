"""Copies batches into pinned memory on a thread.

Each copy is a fresh tensor of PyTorch's own allocator, which alone knows when a transfer has finished reading it.
"""

import dataclasses
import sys
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

from .. import _recfeed
from .._workers._collate import in_class_of
from ._interruptions import undone_if_interrupted

BatchT = TypeVar("BatchT")

# Some systems do not let Ctrl-C end a wait that has no limit.
_POLL_SECONDS = 0.1

_LEAST_PIECE = 20_000_000
_MOST_COPIERS = 8


def _pinned_tensor(torch: Any, tensor: Any) -> Any:
    """One thread copies less than many workers make, so a large tensor gets several."""
    is_plain = type(tensor) is torch.Tensor and tensor.layout == torch.strided and not tensor.is_nested
    pieces = min(tensor.nbytes // _LEAST_PIECE, _MOST_COPIERS) if is_plain else 0
    if pieces < 2 or not tensor.is_contiguous() or tensor.requires_grad or tensor.is_quantized or tensor.is_complex():
        return tensor.pin_memory()
    copy = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu", pin_memory=True)
    # NumPy copies without the GIL, and starts no team of OpenMP threads as `copy_` would.
    targets, sources = (np.array_split(one.view(-1).view(torch.uint8).numpy(), pieces) for one in (copy, tensor))
    try:
        with ThreadPoolExecutor(pieces, "recfeed-pin") as copiers:
            list(copiers.map(np.copyto, targets, sources))
    except RuntimeError:
        # No thread starts once the main one has ended.
        copy.copy_(tensor)
    return copy


def pinned(value: Any) -> Any:
    """Tensors, and objects with a `pin_memory` method, within any mappings, tuples and lists."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        return _pinned_tensor(torch, value) if value.device.type == "cpu" else value
    if callable(getattr(type(value), "pin_memory", None)):
        return value.pin_memory()
    if isinstance(value, Mapping):
        named = {key: pinned(field) for key, field in value.items()}
        return value if all(named[key] is field for key, field in value.items()) else in_class_of(value, named)
    if isinstance(value, (tuple, list)):
        fields = [pinned(field) for field in value]
        if all(new is old for new, old in zip(fields, value, strict=True)):
            return value
        return type(value)(*fields) if hasattr(value, "_fields") else in_class_of(value, fields)
    return value


def _pinned_for(device: int | None, batch: Any) -> Any:
    if device is not None:
        # A thread starts on device 0, where every rank would then make a context.
        sys.modules["torch"].cuda.set_device(device)
    return pinned(batch)


@dataclasses.dataclass
class Taken:
    """A batch or its error, and the engine's state after it."""

    state: str
    samples: "_recfeed.Samples | None" = None
    # Until its copy is started.
    source: "_recfeed.Fetched | None" = None
    batch: "Future[Any]" = dataclasses.field(default_factory=Future)

    @classmethod
    def of_error(cls, state: str, error: Exception) -> "Taken":
        taken = cls(state)
        taken.batch.set_exception(error)
        return taken


class PinnedLoop:
    """Stays one batch ahead of its consumer, so that the copy runs during the training step.

    Only the copy is on the thread. The engine is driven by the consumer, as it is without pinning.
    """

    def __init__(self, native: _recfeed.Loader) -> None:
        self._native, self._has_ended = native, False
        self._copier = ThreadPoolExecutor(1, "recfeed-pin")
        self.ahead: deque[Taken] = deque()
        # The place of the consumer, from which the engine has moved on.
        self.state = native.state()

    def next(
        self, fetch: Callable[[], "_recfeed.Fetched | None"], assemble: Callable[[Any], BatchT]
    ) -> "tuple[_recfeed.Samples, BatchT] | None":
        # In a forked child this raises, where the wait for the thread would never end.
        self._native.epoch()
        self._start_copies(assemble)
        while len(self.ahead) < 2 and not self._has_ended:
            undone_if_interrupted(self._native, lambda: self._take(fetch))
            self._start_copies(assemble)
        if not self.ahead:
            self.state = self._native.state()
            self.stop()
            return None
        while not wait([self.ahead[0].batch], _POLL_SECONDS).done:
            pass
        taken = self.ahead[0]
        error = taken.batch.exception()
        batch: Any = None if error is not None else taken.batch.result()
        # No call may follow, for the reason that `_interruptions` gives.
        self.state = taken.state
        del self.ahead[0]
        try:
            if error is not None:
                raise error
            assert taken.samples is not None, "only an error has none"
            return taken.samples, batch
        finally:
            # An error and this frame would hold each other.
            del taken, error

    def _take(self, fetch: Callable[[], "_recfeed.Fetched | None"]) -> None:
        """It adds with `+=`, since Ctrl-C may come when `append` returns, and the engine would give the batch twice."""
        try:
            fetched = fetch()
        except Exception as error:
            self.ahead += [Taken.of_error(self._native.state(), error)]
            return
        if fetched is None:
            self._has_ended = True
        else:
            self.ahead += [Taken(self._native.state(), fetched.samples, fetched)]

    def _start_copies(self, assemble: Callable[[Any], Any]) -> None:
        """A step apart from taking them, so that Ctrl-C in it loses no batch."""
        cuda = sys.modules["torch"].cuda
        for taken in self.ahead:
            if taken.source is not None:
                try:
                    taken.batch = self._copy(
                        assemble(taken.source), cuda.current_device() if cuda.is_initialized() else None
                    )
                except Exception as error:
                    taken.batch.set_exception(error)
                taken.source = None

    def _copy(self, batch: Any, device: int | None) -> "Future[Any]":
        try:
            return self._copier.submit(_pinned_for, device, batch)
        except RuntimeError:
            # No work is handed to a thread once the main one has ended, but another may still be training.
            done: Future[Any] = Future()
            done.set_result(pinned(batch))
            return done

    def stop(self) -> None:
        """A copy that is running holds its source until it ends."""
        self._copier.shutdown(wait=False, cancel_futures=True)
        self.ahead.clear()
