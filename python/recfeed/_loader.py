"""What the two loaders share."""

import atexit
import json
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from operator import index as as_index
from types import TracebackType
from typing import Any, Generic, Literal, NamedTuple, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _arguments as takes
from . import _recfeed
from ._arguments import ArgumentError, to_json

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
    """The keyword arguments of both loaders. docs/python.md describes them."""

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


class UsersOrder(NamedTuple):
    """`of_epoch` gives an epoch's indices, of which there are `length`; or with no length, its batches."""

    of_epoch: Callable[[int], list[Any]]
    length: int | None


def _rank_and_ranks() -> tuple[int, int]:
    try:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    except (KeyError, ValueError):
        raise ValueError("distributed=True needs RANK and WORLD_SIZE, as torchrun sets them") from None


def _users_order(options: Options, shuffle: bool | None) -> UsersOrder | None:
    sampler, batches = options.get("sampler"), options.get("batch_sampler")
    own = batches if sampler is None else sampler
    if own is None:
        return None
    if shuffle or options.get("distributed") or (sampler is not None and batches is not None):
        raise ValueError("a sampler or batch_sampler decides the order alone: give one, with no shuffle or distributed")
    if sampler is not None and not isinstance(sampler, Sized):
        raise ArgumentError(f"sampler is {sampler!r}, but must be an iterable of indices that has a length")
    if not hasattr(own, "__iter__") and not hasattr(own, "__getitem__"):
        raise ArgumentError(f"batch_sampler is {own!r}, but must be an iterable of lists of indices")

    def of_epoch(_: int) -> list[Any]:
        items: Any = own
        return [list(map(as_index, batch)) for batch in items] if sampler is None else list(map(as_index, items))

    return UsersOrder(of_epoch, len(sampler) if isinstance(sampler, Sized) else None)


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

    def _configure(
        self, batch_size: int, shuffle: bool | None, options: Options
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
        self._batch_sampler, self._loop, self._latest = options.get("batch_sampler"), 0, None
        self._lent: list[object] = []
        self._iterator: weakref.ref[_Epoch[BatchT]] | None = None
        if order := _users_order(options, shuffle):
            order = order._replace(of_epoch=self._lend(order.of_epoch))
        if settings.pop("distributed", False):
            settings["rank"], settings["ranks"] = _rank_and_ranks()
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

        tensor = torch.from_numpy(array).view(torch.bfloat16) if kind == "bfloat16" else torch.from_numpy(array)
        return tensor.pin_memory() if self._pins and torch.cuda.is_available() else tensor

    def _fetch(self) -> "_recfeed.Fetched | None":
        return self._native.next_batch()

    def _assemble(self, fetched: "_recfeed.Fetched") -> BatchT:
        raise NotImplementedError

    def __iter__(self) -> Iterator[BatchT]:
        self._native.start_epoch()
        self._loop += 1
        iterator = _Epoch(self)
        self._iterator = weakref.ref(iterator)
        return iterator

    def _is_in_loop(self) -> bool:
        """A loop that is left lets go of its iterator."""
        iterator = None if self._iterator is None else self._iterator()
        return iterator is not None and iterator._loop == self._loop and not iterator.has_ended

    def __len__(self) -> int:
        if isinstance(self._batch_sampler, Sized):
            return len(self._batch_sampler)
        # Counting the user's next batches would read them before their epoch.
        counts_running_epoch = self._is_in_loop() or self._batch_sampler is not None
        return self._native.len() if counts_running_epoch else self._native.upcoming_len()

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
        """Makes the next loop run this epoch. If it would have anyway, a resumed place is kept."""
        self._native.set_epoch(takes.COUNT.take("epoch", epoch))
        self._loop += 1

    def state_dict(self) -> dict[str, int | str]:
        """The place after the latest batch. It is the same on all ranks."""
        return dict(json.loads(self._native.state()))

    def load_state_dict(self, state: Mapping[str, int | str]) -> None:
        """Makes the next loop go on from a state. Workers, batch size and ranks may have changed."""
        self._native.load_state(_STATE.take("state", state))
        self._loop += 1

    def stats(self) -> Stats:
        """Where the time has gone so far."""
        return Stats(**self._native.stats())

    def close(self) -> None:
        """Stops the workers now, and not when the loader is collected. Batches stay valid."""
        self._native.close()

    def __enter__(self: LoaderT) -> LoaderT:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


class _Epoch(Iterator[BatchT]):
    """Not a generator, which would end at its first error."""

    def __init__(self, loader: Loader[BatchT]) -> None:
        self._loader, self._loop, self.has_ended = loader, loader._loop, False

    def __next__(self) -> BatchT:
        loader = self._loader
        if self._loop != loader._loop:
            raise RuntimeError("this loop has ended: the loader has started another, or was moved to another place")
        fetched = loader._fetch()
        if fetched is None:
            self.has_ended = True
            raise StopIteration
        loader._latest = fetched.samples
        return loader._assemble(fetched)
