"""What the two loaders share."""

import atexit
import contextlib
import functools
import json
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from types import TracebackType
from typing import Any, ClassVar, Generic, Literal, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _arguments as takes
from .. import _recfeed
from .._arguments import to_json
from .._warnings import warn
from ._interruptions import undone_if_interrupted
from ._pinning import PinnedLoop
from ._ranks import required_ranks, running_ranks, seed_of_rank
from ._stand_ins import BatchSamplerStandIn, SamplerStandIn
from ._users_order import UsersOrder as UsersOrder
from ._users_order import UsersSampler

BatchT = TypeVar("BatchT")
LoaderT = TypeVar("LoaderT", bound="Loader[Any]")

_ALIGNMENT = 64


@dataclass(frozen=True)
class BadSample:
    """A sample that failed, the row that it would have had, and its error."""

    index: int
    row: int
    message: str


@dataclass(frozen=True)
class Rows:
    """Which samples a batch holds. Rows that are `filler` should count in no loss or metric."""

    epoch: int
    indices: NDArray[np.int64]
    filler: NDArray[np.bool_]
    bad_samples: list[BadSample]

    @property
    def real_rows(self) -> int:
        """The number of rows that are not filler."""
        return int((~self.filler).sum())


def rows_of(samples: "_recfeed.Samples") -> Rows:
    bad_samples = [BadSample(**bad) for bad in samples.bad_samples]
    return Rows(samples.epoch, np.array(samples.indices, np.int64), np.array(samples.filler, np.bool_), bad_samples)


def apart_from_batch(memory: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A copy, aligned as a batch is. Labels are often collected, and a view would keep their images too."""
    room = np.empty(len(memory) + _ALIGNMENT, np.uint8)
    copy = room[-room.ctypes.data % _ALIGNMENT :][: len(memory)]
    copy[:] = memory
    return copy


@dataclass(frozen=True)
class Stats:
    """Counts, and seconds. `bottleneck` is "loader" if the consumer waits more than a tenth of its time."""

    batches: int
    bad_samples: int
    restarts: int
    waited: float
    consumed: float
    worked: float
    bottleneck: str


class Options(TypedDict, total=False):
    """The keyword arguments of both loaders. docs/epochs.md describes them."""

    seed: int | None
    last_batch: Literal["keep", "discard", "rollover", "pad", "wrap"]
    sampler: Iterable[int] | None
    batch_sampler: Iterable[Iterable[int]] | None
    distributed: bool
    threads: int | None
    prefetch: int | None
    timeout: float | None
    bad_samples: Literal["fail", "replace", "zero"]
    budget: int
    framework: Literal["numpy", "torch"]
    pin_memory: bool


_OPTION_KINDS = {
    "seed": takes.COUNT.or_none(),
    "last_batch": takes.choice("keep", "discard", "rollover", "pad", "wrap"),
    "distributed": takes.FLAG,
    "threads": takes.COUNT.or_none(),
    "prefetch": takes.COUNT.or_none(),
    "timeout": takes.SECONDS.or_none(),
    "bad_samples": takes.choice("fail", "replace", "zero"),
    "budget": takes.COUNT,
    "framework": takes.choice("numpy", "torch", pytorch="torch"),
    "pin_memory": takes.FLAG,
}
_STATE = takes.Kind(
    "what state_dict gave", lambda state: to_json({key: takes.plain(item) for key, item in dict(state).items()})
)


def _users_sampler(options: Options, shuffle: bool | None, seed: int) -> UsersSampler | None:
    sampler, batches = options.get("sampler"), options.get("batch_sampler")
    if sampler is None and batches is None:
        return None
    is_dealt = bool(options.get("distributed"))
    if shuffle or (sampler is not None and (is_dealt or batches is not None)):
        raise ValueError(
            "a sampler or batch_sampler decides the order alone: give one, with no shuffle; "
            "distributed deals out the batches of a batch_sampler, and cannot go with a sampler"
        )
    return UsersSampler(sampler, batches, is_dealt, seed)


_open_loaders: "weakref.WeakSet[Loader[Any]]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """Worker threads cannot take the GIL once the interpreter is shutting down."""
    for loader in list(_open_loaders):
        loader.close()
    was_interrupted = getattr(sys, "last_type", None) is KeyboardInterrupt
    _recfeed.wait_for_workers(0 if was_interrupted else 10)


class Loader(Generic[BatchT]):
    """Each loop over it is one epoch, also if it is left early. An error takes the place of its batch."""

    _native: _recfeed.Loader
    _latest: "_recfeed.Samples | None"
    # Whether it follows PyTorch's conventions for samplers and ranks.
    _serves_torch: ClassVar[bool] = True

    def _configure(
        self, batch_size: int, shuffle: bool | None, options: Options, shuffles_by_default: bool = False
    ) -> tuple[dict[str, Any], UsersOrder | None]:
        """Checks the options. It gives those that were set and that Rust needs, under their names there."""
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"{type(self).__name__} has no argument {min(unknown)!r}")
        settings = {
            name: _OPTION_KINDS[name].take(name, value) for name, value in options.items() if name in _OPTION_KINDS
        }
        settings["shuffle"] = takes.FLAG.or_none().take("shuffle", shuffle)
        settings["batch_size"] = self.batch_size = takes.COUNT.take("batch_size", batch_size)
        self._to_torch, self._pins = settings.pop("framework", None) == "torch", settings.pop("pin_memory", False)
        if self._pins and not self._to_torch:
            raise ValueError("pin_memory needs framework='torch'")
        sampler: Any = options.get("sampler")
        self._sampler = sampler
        self._batch_sampler, self._latest = options.get("batch_sampler"), None
        # `_loop` also counts whatever else ends a running loop.
        self._loop = self._loops_begun = 0
        self._lent: list[object] = []
        self._iterator: weakref.ref[_Epoch[BatchT]] | None = None
        # Set while the engine has counted a batch that the caller has not got: it is on its way, or has failed on it.
        self._callers_state: str | None = None
        self._pinned: PinnedLoop | None = None
        self._pinned_length: int | None = None
        self._is_closed = False
        self._never_delivered = {"batches": 0, "bad_samples": 0}
        own, order = _users_sampler(options, shuffle, settings.get("seed") or 0), None
        if own:
            order = UsersOrder(self._lend(own.of_epoch), None if sampler is None else len(sampler))
        self._users = own if self._serves_torch else None
        # The engine sees such a sampler's share as all there is, and would give every rank the same random streams.
        self._stream_rank = (self._users and self._users.rank) or 0
        self._shuffles = own is None and (shuffles_by_default if shuffle is None else shuffle)
        self._checks_ranks = self._serves_torch and "distributed" not in options
        if settings.pop("distributed", False):
            settings["rank"], settings["ranks"] = required_ranks()
        self._ranks: int = settings.get("ranks", 1)
        self._discards = settings.get("last_batch") == "discard"
        return {name: value for name, value in settings.items() if value is not None}, order

    def _lend(self, users_code: object) -> Any:
        """Rust gets only a weak reference, since the garbage collector could not see a cycle through a strong one."""
        self._lent.append(users_code)
        return weakref.proxy(users_code)

    def _start(self, native: _recfeed.Loader) -> None:
        self._native = native
        _open_loaders.add(self)

    def _array(self, memory: NDArray[np.uint8], dtype: Any, shape: Iterable[int], kind: str) -> Any:
        array: NDArray[Any] = np.ndarray(tuple(shape), dtype, memory)
        if kind == "numpy" and not (self._to_torch and array.dtype.kind in "biufc"):
            return array
        import torch

        return torch.from_numpy(array).view(torch.bfloat16) if kind == "bfloat16" else torch.from_numpy(array)

    def _fetch(self) -> "_recfeed.Fetched | None":
        return self._native.next_batch()

    def _assemble(self, fetched: "_recfeed.Fetched") -> BatchT:
        raise NotImplementedError

    def __iter__(self) -> Iterator[BatchT]:
        # A loader that is closed, or is a parent process's, says so here already.
        self._native.stats()
        return _Epoch(self)

    def _prepare_epoch(self) -> None:
        """The last moment to replace the engine."""

    def _begin(self, iterator: "_Epoch[BatchT]") -> None:
        # No sooner than this: a launcher may start its process group after the loader is made.
        if self._checks_ranks and (ranks := running_ranks()) and ranks[1] > 1:
            self._check_that_ranks_are_split(ranks[1])
        self._leave_pinned_loop()
        self._prepare_epoch()
        watched = weakref.ref(iterator)
        self._pinned = undone_if_interrupted(self._native, self._start_epoch)
        self._loop, self._loops_begun = self._loop + 1, self._loops_begun + 1
        self._iterator, iterator._loop, self._callers_state = watched, self._loop, None

    def _check_that_ranks_are_split(self, ranks: int) -> None:
        """A shuffled order is for training, where each sample would count once for each rank."""
        if self._users and not self._users.is_sequential:
            self._users.refuse_unsplit_shuffles(ranks, self._native.samples())
            return
        problem = f"{ranks} ranks are running, and this loader gives each of them all samples"
        way_out = "give distributed=True to split them, or distributed=False if this is meant"
        if self._shuffles:
            raise ValueError(f"{problem} to train on; {way_out}")
        self._checks_ranks = False
        warn(f"{problem}; {way_out}")

    def _start_epoch(self) -> PinnedLoop | None:
        self._native.start_epoch()
        if not self._pins:
            return None
        import torch

        if not torch.cuda.is_available():
            return None
        # The last batch is taken early, and the engine then counts the next epoch.
        self._pinned_length = None
        with contextlib.suppress(Exception):  # A sampler's error comes with the first batch.
            self._pinned_length = None if isinstance(self._batch_sampler, Sized) else self._native.len()
        return PinnedLoop(self._native)

    def _next(self) -> BatchT:
        state_before_failure = self._callers_state
        self._callers_state = self._state()
        if self._pinned is None or self._is_closed:
            delivery = undone_if_interrupted(self._native, self._take)
        else:
            delivery = self._pinned.next(self._fetch, self._assemble)
        # No call may follow, for the reason that `_interruptions` gives.
        if delivery is None:
            self._callers_state = state_before_failure
            raise StopIteration
        self._callers_state = None
        self._latest, batch = delivery
        return batch

    def _take(self) -> "tuple[_recfeed.Samples, BatchT] | None":
        fetched = self._fetch()
        return None if fetched is None else (fetched.samples, self._assemble(fetched))

    def _state(self) -> str:
        # It raises in a forked child.
        engines = self._native.state()
        return self._callers_state or (self._pinned.state if self._pinned else engines)

    def _taken_ahead(self) -> dict[str, int]:
        """What the engine has counted, and the consumer has not seen."""
        ahead = [taken.samples for taken in (self._pinned.ahead if self._pinned else ()) if taken.samples]
        counts = {"batches": len(ahead), "bad_samples": sum(len(samples.bad_samples) for samples in ahead)}
        return {name: count + self._never_delivered[name] for name, count in counts.items()}

    def _leave_pinned_loop(self) -> None:
        """Puts the engine back to where the consumer left, on which the start of the next epoch can depend."""
        if self._pinned is None or self._is_closed:
            return
        if self._pinned.ahead:
            self._native.load_state(self._pinned.state)
            self._native.start_epoch()
        self._drop_pinned_loop()

    def _drop_pinned_loop(self) -> None:
        if self._pinned:
            self._never_delivered = self._taken_ahead()
            self._pinned.stop()
            self._pinned = None

    def _is_in_loop(self) -> bool:
        """A loop that is left lets go of its iterator."""
        iterator = None if self._iterator is None else self._iterator()
        return iterator is not None and iterator._loop == self._loop and not iterator.has_ended

    def __len__(self) -> int:
        if isinstance(self._batch_sampler, Sized):
            steps, left_over = divmod(len(self._batch_sampler), self._ranks)
            return steps + bool(left_over and not self._discards)
        if not self._is_in_loop():
            self._leave_pinned_loop()
        elif self._pinned and self._pinned.ahead and self._pinned_length is not None:
            return self._pinned_length
        # Counting the user's next batches would read them before their epoch.
        counts_running_epoch = self._is_in_loop() or self._batch_sampler is not None
        return self._native.len() if counts_running_epoch else self._native.upcoming_len()

    @functools.cached_property
    def sampler(self) -> Any:
        """The one that was given, or else a stand-in whose `set_epoch` is the loader's."""
        return SamplerStandIn(self) if self._sampler is None else self._sampler

    @functools.cached_property
    def batch_sampler(self) -> Any:
        """The one that was given. Beside a given `sampler` it is a stand-in that leads to the loader, and else None."""
        return self._batch_sampler if self._sampler is None else BatchSamplerStandIn(self)

    @property
    def rows(self) -> Rows:
        """The samples of the latest batch."""
        if self._latest is None:
            raise ValueError("no batch has been taken yet")
        return rows_of(self._latest)

    @property
    def epoch(self) -> int:
        """The epoch that the next loop will run."""
        return self._native.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Makes the next loop run this epoch, and tells a sampler. If it would have anyway, a resumed place is kept."""
        epoch = takes.COUNT.take("epoch", epoch)
        self._leave_pinned_loop()
        self._native.set_epoch(epoch)
        self._loop, self._callers_state = self._loop + 1, None
        if self._users:
            self._users.set_epoch(epoch)

    def state_dict(self) -> dict[str, int | str]:
        """The place after the latest batch that the caller got. Any rank can load it."""
        state = dict(json.loads(self._state()))
        state["seed"] = seed_of_rank(state["seed"], self._stream_rank)
        return state | (self._users.marks_at(state) if self._users else {})

    def load_state_dict(self, state: Mapping[str, int | str]) -> None:
        """Makes the next loop go on from a state. Workers, batch size and ranks may have changed."""
        saved, current = json.loads(_STATE.take("state", state)), json.loads(self._native.state())
        if type(saved.get("seed")) is int:
            saved["seed"] = seed_of_rank(saved["seed"], self._stream_rank)

        def load() -> None:
            self._native.load_state(to_json(saved))
            self._loop, self._callers_state = self._loop + 1, None
            self._drop_pinned_loop()

        # The engine has the better words for a state of other data.
        if self._users and all(saved.get(name) == current[name] for name in ("version", "dataset", "sampler")):
            self._users.resume(saved, saved.get("seed") == current["seed"], load)
        else:
            load()

    def stats(self) -> Stats:
        """Where the time has gone so far."""
        stats = self._native.stats()
        return Stats(**stats | {name: stats[name] - count for name, count in self._taken_ahead().items()})

    def close(self) -> None:
        """Stops the workers now, and not when the loader is collected. Batches stay valid."""
        self._native.close()
        self._is_closed = True
        if self._pinned:
            self._pinned.stop()

    def __enter__(self: LoaderT) -> LoaderT:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


class _Epoch(Iterator[BatchT]):
    """It begins at its first `next`, since frameworks call `iter` to probe a loader, and set the epoch after that.

    Not a generator, which would end at its first error.
    """

    def __init__(self, loader: Loader[BatchT]) -> None:
        self._loader, self._loops_before, self.has_ended = loader, loader._loops_begun, False
        self._loop: int | None = None

    def __next__(self) -> BatchT:
        loader = self._loader
        if self._loop is None and self._loops_before == loader._loops_begun:
            loader._begin(self)
        if self._loop != loader._loop:
            raise RuntimeError("this loop has ended: the loader has started another, or was moved to another place")
        try:
            return loader._next()
        except StopIteration:
            self.has_ended = True
            raise
        finally:
            # An error that is taken ahead holds this frame, and the loop would seem to run after it was left.
            del self
