"""How far a loop has come, and how its order is made again."""

import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import torch

from .._recfeed import Error
from ._draws import drawing_from, restore, states


def _digest(earlier: int, batch: Any) -> int:
    return zlib.crc32(repr(batch).encode(), earlier)


@dataclass
class Place:
    """One loop's. The sampler is read ahead, so `taken` counts only what was handed out."""

    rank: int
    sampler_epoch: int | None
    # What a training framework has called the epoch.
    trainers_epoch: int | None = None
    taken: int = 0
    # The generators' states before the sampler's `iter`, and before its first `next`. It may draw in either.
    origin: list[list[Any]] = field(default_factory=list)
    # That of the batches that a state has passed.
    loaded_digest: int = 0
    has_ended: bool = False
    # So many batches after those that are taken gave errors. A state passes them only once a later one is handed out.
    failed: int = 0
    # The latest batch that was taken and those after it, each with the number and the digest of all up to it.
    _read: deque[tuple[int, int, Any]] = field(default_factory=deque)
    # The sampler's iterator, but not while it is read, since an exception in it may end it.
    _unread: Iterator[Any] | None = None

    def digest(self) -> int:
        """Of the batches that are taken."""
        return next((digest for count, digest, _ in list(self._read) if count == self.taken), self.loaded_digest)

    def fail(self) -> None:
        """An error of the sampler's own stands for no batch."""
        if self._read and self._read[-1][0] > self.taken + self.failed:
            self.failed += 1

    def order(self, sampler: Any, generators: list[Any], rank: int) -> Iterator[Any]:
        """The batches that are left. The first of the generators is the global one."""
        self.failed = 0
        if self._unread is not None:
            return self._after_interruption(self._unread)
        if self.taken:
            return self._resumed(sampler, generators, rank)
        self.origin = [states(generators)]
        return self._fresh(iter(sampler), generators)

    def _after_interruption(self, unread: Iterator[Any]) -> Iterator[Any]:
        yield from self._noted(chain([batch for count, _, batch in self._read if count > self.taken], unread))

    def _fresh(self, batches: Iterator[Any], generators: list[Any]) -> Iterator[Any]:
        self.origin.append(states(generators))
        yield from self._noted(batches)

    def _resumed(self, sampler: Any, generators: list[Any], rank: int) -> Iterator[Any]:
        digest = 0
        with drawing_from(torch.get_rng_state()):
            restore(generators, self.origin[0])
            batches = iter(sampler)
            restore(generators, self.origin[1])
            for batch in islice(batches, self.taken):
                digest = _digest(digest, batch)
        # Frameworks save the first rank's state for all, and its digest tells nothing of the others.
        if rank == self.rank and digest != self.digest():
            raise Error(
                f"cannot resume after {self.taken} batches: the sampler now gives others than when the state was "
                "saved. It needs the same data, batch size and ranks, and must draw only from PyTorch's generators "
                "or its epoch"
            )
        self.rank, self.loaded_digest, self._read = rank, digest, deque()
        yield from self._noted(batches)

    def _noted(self, batches: Iterator[Any]) -> Iterator[Any]:
        count, digest = self.taken, self.digest()
        read: deque[tuple[int, int, Any]] = deque()
        self.loaded_digest, self._read, self._unread = digest, read, None
        for batch in batches:
            count, digest = count + 1, zlib.crc32(repr(batch).encode(), digest)
            read.append((count, digest, batch))
            self._unread = batches
            yield batch
            self._unread = None
            while read and read[0][0] < self.taken:
                read.popleft()
        self._unread = batches
