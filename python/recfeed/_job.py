"""The Python half of a `DataLoader`'s workers."""

import os
import pickle
import random
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from . import _collate, _recfeed


def _seed_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def _snapshot_of_generators() -> Callable[[], None]:
    """A function that puts them back as they are now."""
    torch = sys.modules.get("torch")
    python_state, numpy_state, torch_state = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()

    def restore() -> None:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)

    return restore


class Job:
    def __init__(
        self, dataset: Any, collate: Callable[[list[Any]], Any], seeds_generators: bool, is_inline: bool
    ) -> None:
        self.dataset, self.collate, self.length = dataset, collate, len(dataset)
        self.seeds_generators, self.is_inline = seeds_generators, is_inline
        self._restore: Callable[[], None] | None = None
        self._request_to_stop: BaseException | None = None

    def __len__(self) -> int:
        return self.length

    def item(self, index: int, seed: int) -> Any:
        if self._request_to_stop:
            raise InterruptedError
        try:
            if self.seeds_generators:
                # No sooner than this: what the user's sampler draws must stay drawn.
                if self.is_inline and not self._restore:
                    self._restore = _snapshot_of_generators()
                _seed_generators(seed)
            return self.dataset[index]
        except (KeyboardInterrupt, SystemExit) as request:
            # In the caller's own thread these come from signals, and are no bad sample. They end the batch.
            if self.is_inline:
                self._request_to_stop = request
            raise

    def end_batch(self) -> None:
        """Gives the caller its generators back, and raises a request to stop."""
        restore, request, self._restore, self._request_to_stop = self._restore, self._request_to_stop, None, None
        if restore:
            restore()
        if request:
            raise request from None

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


def worker_launch(job: Job, count: int) -> Launch:
    """Workers start from this module, so the user's main script never runs again."""
    try:
        spec = cloudpickle.dumps(job)
    except Exception as error:
        raise TypeError(
            f"the data set cannot be pickled for worker processes ({error}); threads need no pickling"
        ) from error
    # Workers are the parallelism. A pool of threads in each would only fight over the cores.
    environment = {
        name: os.environ.get(name, "1") for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    }
    program = sys.executable
    if sys.platform == "win32" and sys.prefix != sys.base_prefix:
        # There, a virtual environment's python is a launcher, whose child would not get the channel.
        program, environment["__PYVENV_LAUNCHER__"] = getattr(sys, "_base_executable", program), program
    code = f"import sys; sys.path[:] = {[str(path) for path in sys.path]!r}; from recfeed._job import serve; serve()"
    return Launch(count, spec, program, ["-u", "-c", code], environment)


def serve() -> None:
    def load(spec: bytes) -> Any:
        # The channel is taken by now. A program that the data set starts is no worker.
        for name in ("RECFEED_WORKER", "SHM_STORAGE_PARENT"):
            os.environ.pop(name, None)
        return pickle.loads(spec)

    _recfeed.serve(load)
