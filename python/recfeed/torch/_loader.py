import contextlib
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import torch
from torch.utils.data import IterableDataset
from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter

from . import _accelerate, _place
from ._engines import Engines
from ._native import NativeIterator
from ._place import Place
from ._process_proof import ProcessProof
from ._proof import NotNative, prove


class DataLoader(torch.utils.data.DataLoader):
    """PyTorch's, with its arguments and their meanings. `explain` tells whether it loads natively."""

    # Whether large JPEGs are decoded at a reduced scale. Set on the class, it also reaches loaders that are built anew.
    reduce = True

    # There is no `__init__`, since frameworks build a loader anew from the signature of that.
    _latest: Place | None = None
    _resumed: Place | None = None

    @cached_property
    def _engines(self) -> Engines:
        return Engines()

    @cached_property
    def _index_sampler(self) -> "_TrackedOrder":
        return _TrackedOrder(super()._index_sampler)

    def explain(self) -> str:
        """Which way the next loop runs, why, and what to change."""
        try:
            self._engines.give_back(self._engines.take(prove(self).work))
        except NotNative as why:
            return f"It runs the general way, because {why}. {self._explain_general_way()}"
        where = f"{self.num_workers} threads" if self.num_workers else "the calling thread; num_workers adds threads"
        return f"It runs natively, since the data set and all of its steps are known, on {where}."

    def _explain_general_way(self) -> str:
        try:
            ProcessProof(self)
        except NotNative as why:
            return f"The samples are made as by PyTorch's own loader, since {why}."
        return (
            f"The samples are made by {self.num_workers} worker processes of recfeed's, which last from loop to loop."
        )

    def state_dict(self) -> dict[str, Any]:
        """The place after the latest batch of the latest loop. Any rank can load it."""
        return _place.save(self, self._resumed or self._latest)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next loop go on from a state, unless the sampler is set to another epoch before."""
        self._resumed, self._latest = _place.load(self, state), None
        if self._resumed and not self._can_resume:
            self._resumed = None
            warnings.warn(
                "recfeed: an IterableDataset or in_order=False cannot resume, so the epoch starts over", stacklevel=2
            )

    @property
    def _can_resume(self) -> bool:
        is_in_order = getattr(self, "in_order", True) or self.num_workers == 0
        return is_in_order and not isinstance(self.dataset, IterableDataset)

    def __iter__(self) -> Iterator[Any]:
        return _Loop(self)

    def _place_of_new_loop(self) -> Place:
        resumed = self._resumed
        place = resumed if resumed and resumed.is_of_this_epoch(self) else Place.at_start(self)
        self._resumed, self._latest = None, place
        return place

    def _batches_from(self, place: Place) -> Iterator[Any]:
        order = self._index_sampler
        order.starting, order.loader = place, self
        try:
            batches: Iterator[Any] = super().__iter__()
            return batches
        finally:
            order.starting = order.loader = None

    def _get_iterator(self) -> Any:
        for way in (prove, ProcessProof):
            with contextlib.suppress(NotNative):
                return NativeIterator(self, way(self), self._engines)
        rank = _place.rank_of(self)
        return _WorkersOfRank(self, rank) if rank and self.num_workers else super()._get_iterator()

    def __getattribute__(self, name: str) -> Any:
        if name == "multiprocessing_context":
            _accelerate.warn_if_it_is_replacing(self)
        return super().__getattribute__(name)

    def __getstate__(self) -> dict[str, Any]:
        dropped = ("_engines", "_index_sampler", "_latest")
        return {name: value for name, value in vars(self).items() if name not in dropped} | {"_iterator": None}


class _TrackedOrder:
    """What PyTorch's iterators take for the loader's sampler."""

    def __init__(self, sampler: Any) -> None:
        self._sampler = sampler
        # Both are set while a loop starts.
        self.starting: Place | None = None
        self.loader: DataLoader | None = None

    def __len__(self) -> int:
        return len(self._sampler)

    def __iter__(self) -> Iterator[Any]:
        return self.starting.order(self.loader, self._sampler) if self.starting else iter(self._sampler)


class _Loop(Iterator[Any]):
    """It starts at the first `next`. Frameworks call `iter` to probe, and set the sampler's epoch only after it."""

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader
        self._place: Place | None = None
        self._batches: Iterator[Any] | None = None

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        place = self._place = self._place or self._loader._place_of_new_loop()
        if self._batches is None:
            self._batches = self._loader._batches_from(place)
        can_resume = self._loader._can_resume
        try:
            batch = next(self._batches)
            place.hand_out(self._length)
        except StopIteration:
            place.has_ended = not (place.failed and can_resume)
            raise
        except Exception:
            place.fail()
            raise
        except BaseException:
            # Ctrl-C may have left the iterator between any two of its steps, so another goes on from the place.
            if can_resume:
                self._batches = None
            raise
        return batch

    @cached_property
    def _length(self) -> int | None:
        try:
            return len(self._loader._index_sampler)
        except (TypeError, NotImplementedError):
            return None


class _WorkersOfRank(_MultiProcessingDataLoaderIter):
    """Ranks that were seeded alike draw one base seed, and their workers would augment alike."""

    def __init__(self, loader: DataLoader, rank: int) -> None:
        self._seed_offset = rank << 16
        super().__init__(loader)

    @property
    def _base_seed(self) -> int:
        return (self._drawn_seed + self._seed_offset) % 2**63

    @_base_seed.setter
    def _base_seed(self, seed: int) -> None:
        self._drawn_seed = seed
