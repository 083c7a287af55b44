"""Recycled memory for batches. Fresh pages cost about as much as rendering into them."""

import itertools
import os
import sys
import uuid
import weakref
from collections import deque
from multiprocessing import reduction
from typing import Any, NamedTuple

import numpy as np

from .._recfeed import SharedBlock, address_of
from ._fetch import Array

# Recycling less than this saves nothing.
LEAST_RECYCLED_BYTES = 1 << 18

# A block is not used for less than this share of it.
_MOST_WASTE = 4

# A data set that keeps what it has stacked gets fresh memory past this many blocks, since each takes a descriptor.
_MOST_CLAIMS = 32
_MOST_FREE_BLOCKS = 32

# What a loader keeps for its next loop. It matters only where loops are short, and their batches are small.
_BYTES_KEPT_BETWEEN_LOOPS = 1 << 29


def _fits(capacity: int, size: int) -> bool:
    return size <= capacity <= _MOST_WASTE * size


class PrivateMemory:
    """For a loader without workers. A block is free once the array that it was lent as, with all views, is gone."""

    def __init__(self) -> None:
        self._blocks: deque[tuple[Any, weakref.ref[Array]]] = deque(maxlen=_MOST_CLAIMS)

    def take(self, size: int) -> Array | None:
        if size < LEAST_RECYCLED_BYTES:
            return None
        free = [place for place, (block, user) in enumerate(self._blocks) if user() is None and _fits(len(block), size)]
        if free:
            place = min(free, key=lambda place: len(self._blocks[place][0]))
            block = self._blocks[place][0]
            del self._blocks[place]
        else:
            self._blocks = deque(
                (one for one in self._blocks if one[1]() is not None or len(one[0]) * 2 < size), _MOST_CLAIMS
            )
            fresh = np.empty(size + 64, np.uint8)
            block = memoryview(fresh[-address_of(fresh) % 64 :][:size].data)
        # Its views keep this array alive, and not one beneath it, since that is no array.
        lent: Array = np.frombuffer(block, np.uint8, size)
        self._blocks.append((block, weakref.ref(lent)))
        return lent

    def keep_few(self) -> None:
        while sum(len(block) for block, _ in self._blocks) > _BYTES_KEPT_BETWEEN_LOOPS:
            self._blocks.popleft()


def _portable(block: SharedBlock) -> Any:
    """An object whose `detach` gives the block's handle in the process that unpickles it."""
    if sys.platform == "win32":
        import _winapi

        return reduction.DupHandle(block.handle(), _winapi.FILE_MAP_ALL_ACCESS)
    return reduction.DupFd(block.handle())


class Delivery(NamedTuple):
    """A hold on a block, on its way to the loader's process."""

    name: str
    size: int
    # None if that process knows the block.
    handle: Any


class Inbox:
    """The blocks that the workers of one loop have sent. A worker starts with all that are known then."""

    def __init__(self, depth: int, earlier: "Inbox | None" = None) -> None:
        self.token = uuid.uuid4().hex
        self.blocks: dict[str, SharedBlock] = {
            name: block for name, block in dict(earlier.blocks if earlier else {}).items() if block.is_free()
        }
        # The holds of the latest `depth` batches, which PyTorch itself may be keeping.
        self._latest: deque[list[tuple[str, weakref.ref[Array]]]] = deque()
        self._depth = depth
        _INBOXES[self.token] = self

    def receive(self, deliveries: list[Delivery]) -> list[Array]:
        for name, size, handle in deliveries:
            if handle is not None:
                self.blocks[name] = SharedBlock(size, handle.detach())
        arrays = [self.blocks[name].receive() for name, _, _ in deliveries]
        self._latest.append([(one.name, weakref.ref(array)) for one, array in zip(deliveries, arrays, strict=True)])
        if len(self._latest) > self._depth:
            for name, array in self._latest.popleft():
                # The program keeps this batch, so its memory is to be freed with it.
                if (held := array()) is not None and name in self.blocks:
                    self.blocks[name].retire()
                    del held
        _forget_retired(self.blocks)
        return arrays

    def keep_few(self) -> None:
        """The workers have ended."""
        sizes = itertools.accumulate(block.size for block in self.blocks.values())
        kept = zip(self.blocks.items(), sizes, strict=True)
        self.blocks = {name: block for (name, block), total in kept if total <= _BYTES_KEPT_BETWEEN_LOOPS}

    def __reduce__(self) -> tuple[Any, ...]:
        """For a worker that is spawned."""
        return _copy_of_inbox, (
            self.token,
            [Delivery(name, one.size, _portable(one)) for name, one in self.blocks.items()],
        )


_INBOXES: "weakref.WeakValueDictionary[str, Inbox]" = weakref.WeakValueDictionary()


def inbox_for(token: str) -> Inbox | None:
    return _INBOXES.get(token)


def _copy_of_inbox(token: str, blocks: list[Delivery]) -> Inbox:
    inbox = Inbox(0)
    inbox.token = token
    inbox.blocks = {name: SharedBlock(size, handle.detach()) for name, size, handle in blocks}
    return inbox


def _forget_retired(blocks: dict[str, SharedBlock]) -> None:
    for name in [name for name, block in blocks.items() if block.is_retired()]:
        del blocks[name]


class Claim(NamedTuple):
    name: str
    block: SharedBlock
    address: int
    array: "weakref.ref[Array]"


class Outbox:
    """A worker's blocks. Each is claimed, filled and sent, and is free again once neither process has a view of it."""

    def __init__(self, inbox: Inbox) -> None:
        self.token = inbox.token
        self._blocks = inbox.blocks
        self._known = set(inbox.blocks)
        self._used: set[str] = set()
        self._claims: list[Claim] = []
        self._numbers = itertools.count()

    def has_claims(self) -> bool:
        self._claims = [claim for claim in self._claims if claim.array() is not None]
        return bool(self._claims)

    def take(self, size: int) -> Array | None:
        if size < LEAST_RECYCLED_BYTES or (self.has_claims() and len(self._claims) >= _MOST_CLAIMS):
            return None
        _forget_retired(self._blocks)
        self._known &= self._blocks.keys()
        self._used &= self._blocks.keys()
        fitting = [name for name, block in self._blocks.items() if _fits(block.size, size)]
        # One that this worker has filled before is in its page tables.
        for name in sorted(fitting, key=lambda name: (self._blocks[name].size, name not in self._used)):
            if (array := self._claim(name)) is not None:
                return array[:size]
        name = f"{self.token}-{os.getpid()}-{next(self._numbers)}"
        try:
            self._blocks[name] = SharedBlock(self._make_way_for(size))
        except MemoryError:
            # PyTorch's own way may still work, or has its own error.
            return None
        array = self._claim(name)
        assert array is not None, "no other process knows it"
        return array[:size]

    def _claim(self, name: str) -> Array | None:
        array: Array | None = self._blocks[name].claim()
        if array is not None:
            self._used.add(name)
            self._claims.append(Claim(name, self._blocks[name], address_of(array), weakref.ref(array)))
        return array

    def _make_way_for(self, size: int) -> int:
        """Retires the blocks that batches have outgrown, and gives the size for a new one."""
        free = [block for block in self._blocks.values() if block.is_free()]
        outgrown = [block for block in free if size // 2 < block.size < size]
        for block in outgrown + free[: max(len(free) - _MOST_FREE_BLOCKS, 0)]:
            # The claim keeps another worker from filling it meanwhile.
            if (held := block.claim()) is not None:
                block.retire()
                del held
        return size + size // 4 if outgrown else size

    def claim_at(self, address: int) -> Claim | None:
        """The one that holds these bytes, unless it has been sent."""
        live = (claim for claim in self._claims if claim.array() is not None)
        return next((claim for claim in live if 0 <= address - claim.address < claim.block.size), None)

    def send(self, claim: Claim) -> Delivery:
        self._claims = [other for other in self._claims if other is not claim]
        may_be_forgotten = claim.block.pass_on()
        handle = _portable(claim.block) if may_be_forgotten or claim.name not in self._known else None
        self._known.add(claim.name)
        return Delivery(claim.name, claim.block.size, handle)
