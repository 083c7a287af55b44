import functools
import pickle
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _arguments as takes
from .. import _recfeed
from .._workers import _collate, _job, _pickling
from ._following import FollowingLoader
from ._loader import Options, UsersOrder, apart_from_batch
from ._ranks import seed_of_rank

if TYPE_CHECKING:
    from typing_extensions import Unpack


PLAIN_CONTAINERS = (list, tuple, range, np.ndarray)

# An array this many times smaller than its batch's largest is copied out, so that keeping it does not keep the batch.
_SMALL = 16


def _dataset(value: Any) -> Any:
    takes.require(hasattr(value, "__len__") and hasattr(value, "__getitem__"))
    return value


_DATASET = takes.Kind("something with a length and integer indexing", _dataset)


def _native_options(settings: dict[str, Any], stream_rank: int) -> str:
    if "seed" not in settings:
        # Ranks that each drew a seed would each have another order.
        settings["seed"] = 0 if "ranks" in settings else int(np.random.randint(2**63, dtype=np.int64))
    settings["seed"] = seed_of_rank(settings["seed"], stream_rank)
    policy, budget = settings.pop("bad_samples", "fail"), settings.pop("budget", 1000)
    settings["bad_samples"] = "Fail" if policy == "fail" else {policy.title(): {"budget": budget}}
    return takes.to_json({"shuffle": False, "last_batch": "keep", "rank": 0, "ranks": 1, "threads": 0} | settings)


class DataLoader(FollowingLoader[Any]):
    """Batches of any data set that has a length and integer indexing.

    With neither `processes` nor `threads`, the caller makes each batch on demand. There and in processes, the global
    generators of `random`, NumPy and PyTorch are seeded for each sample, so a run can be repeated with any number of
    processes. Threads share those generators, so on threads it cannot.

    By default arrays, tensors and numbers are stacked, tuples, lists and dicts are collated field by field, and
    anything else is listed. `collate` gets the list of items instead.

    Each loop sees the data set, and the plain values of the program's own modules, as they are when the loop starts.
    `constant=True` promises that they never change, so nothing is pickled again, and batches are made ahead across
    epochs.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool = False,
        *,
        collate: Callable[[list[Any]], Any] | None = None,
        processes: int = 0,
        constant: bool = False,
        **options: "Unpack[Options]",
    ) -> None:
        settings, order = self._configure(batch_size, shuffle, options)
        threads, processes = settings.get("threads", 0), takes.COUNT.take("processes", processes)
        if processes and threads:
            raise ValueError(f"processes is {processes} and threads is {threads}, but only one can be above 0")
        self.dataset = _DATASET.take("dataset", dataset)
        self._collate = takes.FUNCTION.or_none().take("collate", collate)
        self._is_constant = settings["prefetch_across_epochs"] = takes.FLAG.take("constant", constant)
        self._threads, self._processes = threads, processes
        last_batch = settings.get("last_batch")
        self._options = _native_options(settings, self._stream_rank)
        self._pickler = _pickling.JobPickler()
        self._job = self._new_job()
        pickled, self._digest = self._pickled(self._job)
        self._start_following(functools.partial(self._new_native, self._job, pickled, True), order, last_batch)

    def _new_job(self) -> _job.Job:
        source, draws = self._plain_source(self._collate)
        is_inline = not (self._threads or self._processes)
        return _job.Job(source, self._collate or _collate.default_collate, draws and not self._threads, is_inline)

    def _data_length(self) -> int:
        return len(self.dataset)

    def _pickled(self, job: _job.Job) -> tuple[bytes, _pickling.Digests]:
        """The job for worker processes, and its digest. Other workers share the data set with the caller."""
        return self._pickler.dumps(job) if self._processes else (b"", _pickling.Digests())

    def _new_native(self, job: _job.Job, pickled: bytes, is_first: bool, order: UsersOrder | None) -> _recfeed.Loader:
        is_only_copy = is_first and self._processes == 1
        launch = _job.worker_launch(pickled, self._processes, is_only_copy) if self._processes else None
        # Rust gets a weak reference, as in `_lend`.
        return _recfeed.data_loader(weakref.proxy(job), self._options, order, launch)

    def _follow(self, keeps_place: bool = True) -> None:
        """Goes on with a new engine if the data set is no longer the one that the workers have."""
        job, lengths = self._new_job(), self._current_lengths()
        pickled, digest = self._pickled(job)
        if (lengths, digest) == (self._lengths, self._digest):
            self._job.dataset, self._job.seeds_generators = job.dataset, job.seeds_generators
            return
        # A module that was imported before the first loop must not change what the data set's generators give.
        is_first = not self._loops_begun and (lengths, digest.job) == (self._lengths, self._digest.job)
        # The new engine has only a weak reference to it, and must find it even if Ctrl-C comes in between.
        self._next_job = job
        self._replace_engine(functools.partial(self._new_native, job, pickled, is_first), keeps_place)
        self._job, self._digest = job, digest

    def _plain_source(self, collate: object) -> tuple[Any, bool]:
        """What to index, and whether any code runs that could draw random numbers. Seeding takes 15 µs a sample."""
        return self.dataset, collate is not None or type(self.dataset) not in PLAIN_CONTAINERS

    def _fetch(self) -> "_recfeed.Fetched | None":
        try:
            return self._native.next_batch()
        finally:
            self._job.end_batch()

    def _assemble(self, fetched: "_recfeed.Fetched") -> Any:
        memories, skeleton = [array.memory for array in fetched.arrays], fetched.skeleton
        largest = max(map(len, memories), default=0)

        def array_of(slot: _collate.Slot) -> Any:
            memory = memories[slot.number]
            memory = apart_from_batch(memory) if len(memory) * _SMALL <= largest else memory
            return self._array(memory, slot.dtype, slot.shape, slot.kind)

        return _collate.put_arrays_back(pickle.loads(skeleton) if self._processes else skeleton, array_of)
