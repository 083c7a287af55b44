"""How far a loop has come, and how its order is made again."""

import zlib
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import torch

from .._recfeed import Error

_VERSION = 1
_SAVED = ("taken", "rank", "sampler_epoch", "digest", "seed", "origin")

# The native engine gets this many batches at a time, since a sampler may be endless.
STRETCH = 16


def _samplers(outermost: Any) -> Iterator[Any]:
    yield outermost
    for name in ("batch_sampler", "sampler"):
        if getattr(outermost, name, None) is not None:
            yield from _samplers(getattr(outermost, name))


def _first(loader: Any, name: str) -> int | None:
    """An attribute of one of its samplers."""
    values = (getattr(sampler, name, None) for sampler in islice(_samplers(loader), 1, None))
    return next((value for value in values if isinstance(value, int)), None)


def rank_of(loader: Any) -> int:
    """The sampler's word comes first, since ranks that each hold a part of one model need the same batches."""
    for name in ("rank", "process_index"):
        if (rank := _first(loader, name)) is not None:
            return max(rank, 0)
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return int(torch.distributed.get_rank()) if is_distributed else 0


def _own_generators(loader: Any) -> list[Any]:
    # Accelerate's seedable sampler makes a generator when it is first read, and seeds it anew for each epoch.
    owners = (owner for owner in _samplers(loader) if type(owner).__name__ != "SeedableRandomSampler")
    generators = (getattr(owner, "generator", None) for owner in owners)
    return list(dict.fromkeys(generator for generator in generators if isinstance(generator, torch.Generator)))


def _states(generators: list[Any]) -> list[Any]:
    return [generator.get_state() for generator in generators]


def _restore(generators: list[Any], states: list[Any]) -> None:
    if len(generators) != len(states):
        raise Error("the state is of a loader that was given other generators")
    for generator, state in zip(generators, states, strict=True):
        generator.set_state(state.cpu())


def _digest(earlier: int, batch: Any) -> int:
    return zlib.crc32(repr(batch).encode(), earlier)


@dataclass
class Place:
    """One loop's. The sampler is read ahead, so `taken` counts only what was handed out."""

    rank: int
    sampler_epoch: int | None
    taken: int = 0
    digest: int = 0
    # Of the native augmentations.
    seed: int | None = None
    # The generators' states before the sampler's `iter`, and before its first `next`. It may draw in either.
    origin: list[list[Any]] = field(default_factory=list)
    has_ended: bool = False
    latest_skipped: deque[Any] = field(default_factory=lambda: deque(maxlen=STRETCH))
    # The batches that were read and are not taken, each with the digest up to it. The first `failed` gave errors.
    _ahead: deque[tuple[Any, int]] = field(default_factory=deque)
    failed: int = 0
    # The sampler's iterator, but not while it is read, since an exception in it may end it.
    _unread: Iterator[Any] | None = None

    @classmethod
    def at_start(cls, loader: Any) -> "Place":
        return cls(rank_of(loader), _first(loader, "epoch"))

    def is_of_this_epoch(self, loader: Any) -> bool:
        return self.sampler_epoch == _first(loader, "epoch")

    def fail(self) -> None:
        """A state passes a failed batch only once a later one is handed out."""
        self.failed = min(self.failed + 1, len(self._ahead))

    def hand_out(self, length: int | None) -> None:
        passed = list(islice(self._ahead, self.failed + 1))
        if not passed:
            return
        count, digest = len(passed), passed[-1][1]
        rest = deque(islice(self._ahead, count, None))
        latest = deque([*self.latest_skipped, *(batch for batch, _ in passed)], STRETCH)
        # No call may follow, for the reason that `_interruptions` gives.
        self.taken, self.digest, self.failed = self.taken + count, digest, 0
        self._ahead, self.latest_skipped = rest, latest
        # Lightning takes as many batches as `len` says, and never sees the end.
        self.has_ended = self.taken == length

    def order(self, loader: Any, sampler: Any) -> Iterator[Any]:
        """The batches that are left."""
        generators = [torch.default_generator, *_own_generators(loader)]
        if self._unread is not None:
            return self._after_interruption(self._unread)
        self._ahead, self.failed = deque(), 0
        if self.taken:
            return self._resumed(sampler, generators, rank_of(loader))
        self.origin = [_states(generators)]
        return self._fresh(iter(sampler), generators)

    def _after_interruption(self, unread: Iterator[Any]) -> Iterator[Any]:
        batches = chain([batch for batch, _ in self._ahead], unread)
        self._ahead, self.failed, self._unread = deque(), 0, None
        yield from self._noted(batches, self.digest)

    def _fresh(self, batches: Iterator[Any], generators: list[Any]) -> Iterator[Any]:
        self.origin.append(_states(generators))
        yield from self._noted(batches, 0)

    def _resumed(self, sampler: Any, generators: list[Any], rank: int) -> Iterator[Any]:
        programs_state, digest = torch.get_rng_state(), 0
        try:
            _restore(generators, self.origin[0])
            batches = iter(sampler)
            _restore(generators, self.origin[1])
            for batch in islice(batches, self.taken):
                digest = _digest(digest, batch)
                self.latest_skipped.append(batch)
        finally:
            torch.set_rng_state(programs_state)
        # Frameworks save the first rank's state for all, and its digest tells nothing of the others.
        if rank == self.rank and digest != self.digest:
            raise Error(
                f"cannot resume after {self.taken} batches: the sampler now gives others than when the state was "
                "saved. It needs the same data, batch size and ranks, and must draw only from PyTorch's generators "
                "or its epoch"
            )
        self.rank, self.digest = rank, digest
        yield from self._noted(batches, digest)

    def _noted(self, batches: Iterator[Any], digest: int) -> Iterator[Any]:
        for batch in batches:
            digest = _digest(digest, batch)
            self._ahead.append((batch, digest))
            self._unread = batches
            yield batch
            self._unread = None
        self._unread = batches


def save(loader: Any, place: Place | None) -> dict[str, Any]:
    """Plain values and tensors, which `torch.load` takes with `weights_only`."""
    if place is None or place.has_ended or not place.taken:
        return {"version": _VERSION, "taken": 0, "generators": _states(_own_generators(loader))}
    return {"version": _VERSION} | {name: getattr(place, name) for name in _SAVED}


def load(loader: Any, state: Mapping[str, Any]) -> Place | None:
    """Sets the loader's generators and its sampler's epoch, and gives the place within that epoch if there is one."""
    if not isinstance(state, Mapping) or state.get("version") != _VERSION or "taken" not in state:
        raise Error(f"the state is not one of version {_VERSION} from recfeed.torch.DataLoader.state_dict")
    if not state["taken"]:
        _restore(_own_generators(loader), state["generators"])
        return None
    # Accelerate adds entries of its own.
    place = Place(**{name: state[name] for name in _SAVED})
    for sampler in _samplers(loader):
        if place.sampler_epoch is not None and hasattr(sampler, "set_epoch") and sampler is not loader:
            sampler.set_epoch(place.sampler_epoch)
    return place
