"""The Python half of a `DataLoader`'s workers."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle

from .. import _recfeed
from . import _collate, _generators, _pickling


class Job:
    def __init__(
        self, dataset: Any, collate: Callable[[list[Any]], Any], seeds_generators: bool, is_inline: bool
    ) -> None:
        self.dataset, self.collate, self.length = dataset, collate, len(dataset)
        self.seeds_generators, self.is_inline = seeds_generators, is_inline
        self.own_generators: _generators.OwnGenerators | None = None
        self._restore: Callable[[], None] | None = None

    def __len__(self) -> int:
        return self.length

    def item(self, index: int, seed: int) -> Any:
        if self.seeds_generators:
            # No sooner than this: what the user's sampler draws must stay drawn.
            if self.is_inline and not self._restore:
                self._restore = _generators.snapshot_of_globals()
            _generators.seed_globals(seed)
            if self.own_generators:
                self.own_generators.seed(seed)
        return self.dataset[index]

    def end_batch(self) -> None:
        """Gives the caller its generators back."""
        restore, self._restore = self._restore, None
        if restore:
            restore()

    def stage(self, items: list[Any], blank_rows: list[int], pickled: bool) -> tuple[Any, list[list[_collate.Array]]]:
        for row in blank_rows:
            items[row] = _collate.zeroed(items[row])
        skeleton, arrays = _collate.take_arrays_out(self.collate(items))
        if not pickled:
            return skeleton, arrays
        try:
            return pickle.dumps(skeleton, pickle.HIGHEST_PROTOCOL), arrays
        except (pickle.PicklingError, AttributeError):
            # It holds a class of the user's main script, which this process knows only by value.
            return cloudpickle.dumps(skeleton), arrays


class Launch(NamedTuple):
    processes: int
    pickled_job: bytes
    program: str
    arguments: list[str]
    environment: dict[str, str]


def worker_launch(pickled_job: bytes, count: int, is_only_copy: bool) -> Launch:
    """Workers start from this module, so the user's main script never runs again.

    `is_only_copy` tells that no other worker has, or has had, this data set's generators.
    """
    # Workers are the parallelism. A pool of threads in each would only fight over the cores.
    environment = {
        name: os.environ.get(name, "1") for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    }
    program = sys.executable
    if sys.platform == "win32" and sys.prefix != sys.base_prefix:
        # There, a virtual environment's python is a launcher, whose child would not get the channel.
        program, environment["__PYVENV_LAUNCHER__"] = getattr(sys, "_base_executable", program), program
    paths = [str(path) for path in sys.path]
    code = f"import sys; sys.path[:] = {paths!a}; from recfeed._workers._job import serve; serve({is_only_copy})"
    # As multiprocessing passes on -O, -X and -W.
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    return Launch(count, pickled_job, program, [*flags, "-u", "-c", code], environment)


def serve(is_only_copy: bool) -> None:
    def load(spec: bytes) -> Any:
        # The channel is taken by now. A program that the data set starts is no worker.
        for name in ("RECFEED_WORKER", "SHM_STORAGE_PARENT"):
            os.environ.pop(name, None)
        job, generators = _pickling.load_in_worker(spec)
        if generators and not is_only_copy:
            job.own_generators = _generators.OwnGenerators(generators)
        return job

    _recfeed.serve(load)
