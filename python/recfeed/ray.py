"""Images as a Ray Data set. It needs the extra `recfeed[ray]`, and docs/ray.md describes it."""

import functools
import itertools
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import cloudpickle
import ray.data
from ray.data.block import BlockAccessor, BlockMetadata

from . import _arguments as takes
from ._loading._image_batch import ImageBatch
from ._loading._images import ImageLoader
from ._sources._opening import Paths
from ._sources._places import PathLike, Places, absolute
from ._warnings import warn

__all__ = ["read_images"]

# They would repeat or leave out samples, or make what Ray cannot hold.
_NOT_FOR_RAY = {
    "sampler",
    "batch_sampler",
    "distributed",
    "last_batch",
    "repeats",
    "per_class",
    "framework",
    "pin_memory",
    "shapes",
}
_FOLDERS = ("root", "index_folder")
_USUAL_BLOCK_BYTES = 128 << 20
_MOST_ROWS = 1 << 20


def read_images(
    source: PathLike | Sequence[PathLike],
    preset: str | None = None,
    *,
    epoch: int = 0,
    override_num_blocks: int | None = None,
    concurrency: int | None = None,
    ray_remote_args: dict[str, Any] | None = None,
    **options: Any,
) -> "ray.data.Dataset":
    """One epoch of `ImageLoader(source, preset, **options)`, with the columns `image`, `label`, `id` and `index`.

    Every node must reach `source` by the same paths or URLs. The three arguments after `epoch` are Ray's own.
    """
    if refused := sorted(options.keys() & _NOT_FOR_RAY):
        raise takes.ArgumentError(
            f"read_images gives each sample once, as Ray's own blocks, so it takes no {refused[0]}"
        )
    options = {"threads": 0, **options, "source": _absolute("source", source), "preset": preset}
    # Ray splits the epoch, also where it runs among ranks.
    options["distributed"] = False
    options |= {name: absolute(options[name]) for name in _FOLDERS if options.get(name) is not None}
    if options.get("masks") is not None:
        options["masks"] = _absolute("masks", options["masks"])
    images = _Images(options, epoch, override_num_blocks)
    return ray.data.read_datasource(
        images, override_num_blocks=images.blocks, concurrency=concurrency, ray_remote_args=ray_remote_args
    )


def _absolute(name: str, paths: Any) -> list[str]:
    return Paths(takes.PATHS.take(name, paths), None, None).fixed(Places()).paths


class _Stretch(NamedTuple):
    """Some batches in a row. Pixels follow from the seed and the position, so it does not matter who makes them."""

    pickled_options: bytes
    # That of the start of the epoch, which refuses files that have changed since.
    state: dict[str, Any]
    start: int
    batches: int

    def read(self) -> Iterator[Any]:
        loader = _loader_of_this_worker(self.pickled_options)
        loader.load_state_dict(self.state)
        loader._native.seek(self.state["epoch"], self.start)
        for batch in itertools.islice(loader, self.batches):
            for bad in batch.rows.bad_samples:
                warn(f"a bad sample is left out: {bad.message}")
            yield BlockAccessor.batch_to_block(_columns(batch))


@functools.lru_cache(1)
def _loader_of_this_worker(pickled_options: bytes) -> ImageLoader:
    """Opening a large set takes seconds, and a worker runs many tasks, one at a time."""
    _, options = cloudpickle.loads(pickled_options)
    return ImageLoader(**options)


def _arrays(batch: ImageBatch) -> dict[str, Any]:
    columns = {} if batch.labels is None else {"label": batch.labels}
    columns |= {"id": batch.ids, "index": batch.rows.indices}
    for name, arrays in {"image": batch.data, "mask": batch.masks}.items():
        if isinstance(arrays, (list, Mapping)):
            views = enumerate(arrays) if isinstance(arrays, list) else arrays.items()
            columns |= {f"{name}.{view}": array for view, array in views}
        elif arrays is not None:
            columns[name] = arrays
    return columns


def _columns(batch: ImageBatch) -> dict[str, Any]:
    columns = _arrays(batch)
    if clashing := sorted(columns.keys() & batch.extras.keys()):
        raise ValueError(f"extras has {clashing[0]!r}, which is the name of another column")
    if not batch.rows.filler.any():
        return columns | batch.extras
    real = ~batch.rows.filler
    extras = {name: list(itertools.compress(items, real)) for name, items in batch.extras.items()}
    return {name: column[real] for name, column in columns.items()} | extras


def _largest_block() -> int:
    return int(ray.data.DataContext.get_current().target_max_block_size or _USUAL_BLOCK_BYTES)


class _Images(ray.data.Datasource):
    def __init__(self, options: dict[str, Any], epoch: int, blocks: int | None) -> None:
        super().__init__()
        self._batch_size = takes.whole(1).take("batch_size", options.get("batch_size", 64))
        # In batches of one, the length is that of the samples. A bad first sample is left to its task.
        one_by_one: dict[str, Any] = options | {"batch_size": 1, "threads": 0, "bad_samples": "zero"}
        with ImageLoader(**one_by_one) as probe:
            probe.set_epoch(epoch)
            self._samples, self._start = len(probe), probe.state_dict()
            first = next(iter(probe), None)
        self._drops_rows = options.get("bad_samples", "fail") != "fail"
        self._row_bytes = 0 if first is None else sum(array.nbytes for array in _arrays(first).values())
        self.blocks = self._blocks_by_default() if blocks is None else blocks
        may_be_mixed = first is None or (first.labels is not None and first.labels.ndim > 1)
        if "batch_size" not in options and not may_be_mixed:
            # Ray would copy smaller batches once more, into fresh memory, to join them into a block.
            most_rows = min(_largest_block() // self._row_bytes, _MOST_ROWS)
            self._batch_size = max(min(-(-self._samples // max(self.blocks, 1)), most_rows), 1)
            options = options | {"batch_size": self._batch_size}
        self._batches = -(-self._samples // self._batch_size)
        # A worker must not answer with a loader that it opened for an earlier data set, before the files changed.
        self._pickled_options = cloudpickle.dumps((uuid.uuid4(), options))

    def get_name(self) -> str:
        return "RecfeedImages"

    def estimate_inmemory_data_size(self) -> int:
        return self._samples * self._row_bytes

    def _blocks_by_default(self) -> int:
        """Ray's own rule, less its floor of 200 blocks, with which a small set spends more on tasks than on images."""
        if not ray.is_initialized():
            ray.init()  # As reading would.
        cpus = ray.cluster_resources().get("CPU", 1)
        blocks = max(2 * int(cpus), -(-self._samples // max(_largest_block() // max(self._row_bytes, 1), 1)))
        return max(min(blocks, -(-self._samples // self._batch_size)), 1)

    def get_read_tasks(
        self, parallelism: int, per_task_row_limit: int | None = None, data_context: Any = None
    ) -> list["ray.data.ReadTask"]:
        count = min(max(parallelism, 1), self._batches)
        tasks = []
        for number in range(count):
            first, end = (self._batches * bound // count for bound in (number, number + 1))
            start = first * self._batch_size
            rows = min(end * self._batch_size, self._samples) - start
            stretch = _Stretch(self._pickled_options, self._start, start, end - first)
            metadata = BlockMetadata(
                num_rows=None if self._drops_rows else rows, size_bytes=rows * self._row_bytes, exec_stats=None
            )
            tasks.append(ray.data.ReadTask(stretch.read, metadata, per_task_row_limit=per_task_row_limit))
        return tasks
