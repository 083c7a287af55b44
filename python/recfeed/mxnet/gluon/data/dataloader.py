"""Gluon's DataLoader."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...._loading import _data_loader
from ...._loading._loader import Options, _Epoch
from ...._workers import _collate
from ...ndarray import wrap
from .dataset import SimpleDataset
from .sampler import check_batching


def _batchify(items: Sequence[Any]) -> Any:
    """As in MXNet 1.9: a tuple is of fields, and a list is one row."""
    if isinstance(items[0], tuple):
        return [_batchify(column) for column in _collate.columns(items)]
    return _collate.numbers(items) if isinstance(items[0], list) else _collate.default_collate(items)


class DataLoader(_data_loader.DataLoader):
    """`pin_memory`, `pin_device_id`, `auto_reload` and `try_nopython` are accepted, and have no meaning here."""

    _serves_torch = False

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = None,
        shuffle: bool = False,
        sampler: Iterable[int] | None = None,
        last_batch: Any = None,
        batch_sampler: Iterable[Iterable[int]] | None = None,
        batchify_fn: Callable[[list[Any]], Any] | None = None,
        num_workers: int = 0,
        pin_memory: bool = False,
        pin_device_id: int = 0,
        prefetch: int | None = None,
        thread_pool: bool = False,
        timeout: float = 120,
        auto_reload: bool = False,
        try_nopython: bool | None = None,
    ) -> None:
        if batch_sampler is not None:
            if batch_size is not None or shuffle or sampler is not None or last_batch is not None:
                raise ValueError("batch_size, shuffle, sampler and last_batch must not be given with batch_sampler")
        elif batch_size is None:
            raise ValueError("batch_size must be given unless batch_sampler is")
        else:
            check_batching(batch_size, last_batch or "keep")
        workers = max(num_workers, 0)
        options = Options(
            sampler=sampler, batch_sampler=batch_sampler, last_batch=last_batch or "keep", timeout=timeout
        )
        options.update(
            Options(threads=workers if thread_pool else 0, prefetch=None if prefetch is None else max(prefetch, 0))
        )
        processes = 0 if thread_pool else workers
        super().__init__(
            dataset, batch_size or 1, shuffle, collate=batchify_fn or _batchify, processes=processes, **options
        )

    def __iter__(self) -> Iterator[Any]:
        """The epoch begins at once, so workers make batches before the first is asked for."""
        iterator = _Epoch(self)
        self._begin(iterator)
        return iterator

    def _plain_source(self, collate: object) -> tuple[Any, bool]:
        source = self.dataset._data if type(self.dataset) is SimpleDataset else self.dataset
        return source, collate is not _batchify or type(source) not in _data_loader.PLAIN_CONTAINERS

    def _array(self, memory: NDArray[np.uint8], dtype: Any, shape: Iterable[int], kind: str) -> Any:
        array = super()._array(memory, dtype, shape, kind)
        return wrap(array) if kind == "numpy" else array
