"""PyTorch's own iterators, with lazy images, a place that can be saved, and a start that can be made again."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

import torch
from torch.utils.data import IterableDataset, dataloader

from .._lazy._hazards import hazards_in
from .._lazy._libraries import libraries
from .._lazy._memory import Inbox
from . import _draws, _lightning
from ._history import history_of
from ._place import Place
from ._samplers import can_resume, epochs, mixed, own_generators, rank_of, seed_offset
from ._support import why_not_lazy
from ._worker import WorkerStart, Wrap

# The batches that a program may hold, besides those that PyTorch holds, before their memory stops being recycled.
_USUALLY_HELD = 4


def lazy_fetching(loader: Any) -> Wrap:
    # It needs names of PyTorch's that another version may lack.
    from .._lazy._fetcher import LazyFetcher, Settings

    reduces, is_stream = bool(getattr(loader, "reduce", True)), isinstance(loader.dataset, IterableDataset)
    settings = Settings(reduces, is_stream, hazards_in(loader.dataset, loader.collate_fn))
    return functools.partial(LazyFetcher, settings=settings)


def _without_holding(loader: Any) -> Callable[[], Any]:
    """A loader holds its persistent workers, which must end with it. A loop that outlives it goes on with a twin."""
    reference, kind = weakref.ref(loader), type(loader)
    attributes = vars(loader) | {"_iterator": None, "_recfeed_history": history_of(loader)}

    def loader_or_twin() -> Any:
        if (found := reference()) is None:
            found = object.__new__(kind)
            vars(found).update(attributes)
        return found

    return loader_or_twin


class _TrackedOrder:
    """What PyTorch's iterator takes for the loader's sampler."""

    def __init__(self, sampler: Any) -> None:
        self.sampler = sampler
        self.order: Callable[[Any], Iterator[Any]] = iter

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[Any]:
        return self.order(self.sampler)


class _Loop:
    """It comes before one of PyTorch's iterators, whose attributes `_index_sampler` and `_base_seed` it takes over."""

    _place: Place
    _sampler_iter: Iterator[Any]

    def __init__(self, loader: Any, wrap: Wrap | None = None) -> None:
        is_held_by_loader = loader.persistent_workers and loader.num_workers > 0
        self._loader = _without_holding(loader) if is_held_by_loader else lambda: loader
        self._order = _TrackedOrder(None)
        self._wrap = wrap or (None if why_not_lazy() else lazy_fetching(loader))
        if self._wrap is not None:
            libraries.prepare()
        self._start(loader, keeps_workers=False)

    @property
    def _index_sampler(self) -> _TrackedOrder:
        return self._order

    @_index_sampler.setter
    def _index_sampler(self, sampler: Any) -> None:
        self._order.sampler = sampler

    @property
    def _base_seed(self) -> int:
        return self._seed

    @_base_seed.setter
    def _base_seed(self, drawn: int) -> None:
        """The rest of a loop must not repeat the draws of its beginning, nor a rank those of another."""
        place = self._place
        self._seed = ((mixed(drawn, place.taken, place.digest()) if place.taken else drawn) + self._offset) % 2**63

    def _begin(self, loader: Any, keeps_workers: bool) -> None:
        """Does what PyTorch does in `iter`."""
        raise NotImplementedError

    def _start(
        self, loader: Any, keeps_workers: bool, start: list[Any] | None = None, place: Place | None = None
    ) -> None:
        """`start` holds the generators' states, if the loop has drawn from them before."""
        _lightning.follow()
        history, generators = history_of(loader), [torch.default_generator, *own_generators(loader)]
        self._place = place = place or history.place_of_new_loop(loader)
        self._can_resume, self._offset = can_resume(loader), seed_offset(loader)
        is_tracked = self._can_resume
        self._order.order = (
            functools.partial(place.order, generators=generators, rank=rank_of(loader)) if is_tracked else iter
        )
        if start is not None:
            _draws.restore(generators[1:], start[1:])
        stream = history.stream if start is None else start[0]
        if stream is None and place.taken:
            stream = torch.get_rng_state()
        with contextlib.nullcontext() if stream is None else _draws.drawing_from(stream):
            self._start_states = history.start = _draws.states(generators)
            self._begin(loader, keeps_workers)
            if history.stream is not None and not place.taken:
                self._read_first_index()
                history.stream = torch.get_rng_state()
        self._kept_workers, self._revision, self._epochs = keeps_workers, history.revision, epochs(loader)
        self._is_interrupted, self._is_in_doubt = False, True

    def _read_first_index(self) -> None:
        """Most samplers draw then."""

    def _settle(self) -> None:
        """Starts again after Ctrl-C, and if the epoch or a state was set before the first batch."""
        loader = self._loader()
        history = history_of(loader)
        if self._is_interrupted:
            self._start(loader, loader.persistent_workers, self._start_states, self._place)
        elif self._revision != history.revision:
            self._start(loader, keeps_workers=False)
        elif self._epochs != epochs(loader):
            is_fresh = history.resumed is None
            self._start(loader, self._kept_workers, self._start_states if is_fresh else None)
        history.resumed, history.latest = None, self._place
        self._is_in_doubt = False

    def __next__(self) -> Any:
        try:
            if self._is_in_doubt:
                self._settle()
            place = self._place
            batch = super().__next__()  # type: ignore[misc]
            # No call may follow, for the reason that `_interruptions` gives.
            place.taken, place.failed = place.taken + place.failed + 1, 0
            return batch
        except StopIteration:
            self._place.has_ended = not (self._place.failed and self._can_resume)
            raise
        except Exception:
            self._place.fail()
            raise
        except BaseException:
            # Ctrl-C may have left the iterator between any two of its steps, so it goes on from the place.
            self._is_interrupted = self._is_in_doubt = self._can_resume
            raise


class LoopInProcess(_Loop, dataloader._SingleProcessDataLoaderIter):
    def _begin(self, loader: Any, keeps_workers: bool) -> None:
        dataloader._SingleProcessDataLoaderIter.__init__(self, loader)
        history = history_of(loader)
        history.memory.keep_few()
        fetcher: Any = self._dataset_fetcher  # type: ignore[has-type]
        if self._wrap is not None:
            fetcher = self._wrap(fetcher, history.memory)
        if self._offset or history.stream is not None:
            fetcher = _draws.FetcherWithOwnDraws(fetcher, self._base_seed)
        self._dataset_fetcher = fetcher

    def _read_first_index(self) -> None:
        self._sampler_iter = chain(list(islice(self._sampler_iter, 1)), self._sampler_iter)


class LoopOnWorkers(_Loop, dataloader._MultiProcessingDataLoaderIter):
    _inbox: Inbox | None = None

    @property
    def _worker_init_fn(self) -> Any:
        if self._wrap is None or self._inbox is None:
            return self._programs_init
        return WorkerStart(self._programs_init, self._wrap, self._inbox)

    @_worker_init_fn.setter
    def _worker_init_fn(self, function: Any) -> None:
        """For a DataPipe, PyTorch reads it and sets it to a function that calls it."""
        self._programs_init = function
        if isinstance(function, functools.partial) and function.args and isinstance(function.args[0], WorkerStart):
            self._programs_init = functools.partial(function.func, function.args[0].programs, *function.args[1:])

    def _begin(self, loader: Any, keeps_workers: bool) -> None:
        if keeps_workers:
            dataloader._MultiProcessingDataLoaderIter._reset(self, loader)
            return
        if "_workers_status" in vars(self):
            self._shutdown_workers()
        if self._wrap is not None:
            history = history_of(loader)
            depth = loader.prefetch_factor * loader.num_workers + _USUALLY_HELD
            self._inbox = history.inbox = Inbox(depth, history.inbox)
        dataloader._MultiProcessingDataLoaderIter.__init__(self, loader)

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        if first_iter:
            super()._reset(loader, first_iter)
        else:
            self._start(loader, keeps_workers=True)

    def _shutdown_workers(self) -> None:
        if "_shutdown" in vars(self):
            super()._shutdown_workers()
        if self._inbox is not None:
            self._inbox.keep_few()


def new_loop(loader: Any, wrap: Wrap | None = None) -> Any:
    if loader.num_workers == 0:
        return LoopInProcess(loader, wrap)
    loader.check_worker_number_rationality()
    return LoopOnWorkers(loader, wrap)
