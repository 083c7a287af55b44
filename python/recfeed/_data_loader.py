import pickle
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arguments as takes
from . import _collate, _job, _recfeed
from ._loader import Loader, Options

if TYPE_CHECKING:
    from typing_extensions import Unpack


PLAIN_CONTAINERS = (list, tuple, range, np.ndarray)


def _dataset(value: Any) -> Any:
    takes.require(hasattr(value, "__len__") and hasattr(value, "__getitem__"))
    return value


_DATASET = takes.Kind("something with a length and integer indexing", _dataset)


def _native_options(settings: dict[str, Any]) -> str:
    if "seed" not in settings:
        # Ranks that each drew a seed would each have another order.
        settings["seed"] = 0 if "ranks" in settings else int(np.random.randint(2**63, dtype=np.int64))
    policy, budget = settings.pop("bad_samples", "fail"), settings.pop("budget", 1000)
    settings["bad_samples"] = "Fail" if policy == "fail" else {policy.title(): {"budget": budget}}
    return takes.to_json({"shuffle": False, "last_batch": "keep", "rank": 0, "ranks": 1, "threads": 0} | settings)


class DataLoader(Loader[Any]):
    """Batches of any data set that has a length and integer indexing.

    With neither `processes` nor `threads`, the caller makes each batch on demand. There and in processes, the global
    generators of `random`, NumPy and PyTorch are seeded for each sample, so a run can be repeated with any number of
    processes. Threads share those generators, so on threads it cannot.

    By default arrays, tensors and numbers are stacked, tuples, lists and dicts are collated field by field, and
    anything else is listed. `collate` gets the list of items instead.
    """

    def __init__(
        self,
        dataset: Any,
        batch_size: int = 1,
        shuffle: bool = False,
        *,
        collate: Callable[[list[Any]], Any] | None = None,
        processes: int = 0,
        **options: "Unpack[Options]",
    ) -> None:
        settings, order = self._configure(batch_size, shuffle, options)
        threads, processes = settings.get("threads", 0), takes.COUNT.take("processes", processes)
        if processes and threads:
            raise ValueError(f"processes is {processes} and threads is {threads}, but only one can be above 0")
        self.dataset, collate = _DATASET.take("dataset", dataset), takes.FUNCTION.or_none().take("collate", collate)
        source, draws = self._plain_source(collate)
        is_inline, self._is_pickled = not (threads or processes), processes > 0
        self._job = _job.Job(source, collate or _collate.default_collate, draws and not threads, is_inline)
        launch = _job.worker_launch(self._job, processes) if processes else None
        self._start(_recfeed.data_loader(self._lend(self._job), _native_options(settings), order, launch))

    def _plain_source(self, collate: object) -> tuple[Any, bool]:
        """What to index, and whether any code runs that could draw random numbers. Seeding takes 15 µs a sample."""
        return self.dataset, collate is not None or type(self.dataset) not in PLAIN_CONTAINERS

    def _fetch(self) -> "_recfeed.Fetched | None":
        try:
            return self._native.next_batch()
        finally:
            self._job.end_batch()

    def _assemble(self, fetched: "_recfeed.Fetched") -> Any:
        arrays, skeleton = fetched.arrays, fetched.skeleton

        def put_back(value: Any) -> Any:
            return (
                self._array(arrays[value.number].memory, value.dtype, value.shape, value.kind)
                if type(value) is _collate.Slot
                else value
            )

        return _collate.walk(pickle.loads(skeleton) if self._is_pickled else skeleton, put_back)
