"""Gluon's data sets."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .... import _recfeed
from ...._records import PathLike, Reader
from ...ndarray import NDArray
from .sampler import FilterSampler, Sampler


class Dataset:
    """Every method gives a new data set, and leaves this one alone."""

    def __getitem__(self, idx: int) -> Any:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def filter(self, fn: Callable[[Any], Any]) -> "Dataset":
        return self.sample(FilterSampler(fn, self))

    def shard(self, num_shards: int, index: int) -> "Dataset":
        if not 0 <= index < num_shards:
            raise ValueError(f"shard {index} of {num_shards} does not exist")
        each, rest = divmod(len(self), num_shards)
        start = each * index + min(index, rest)
        return _Selection(self, range(start, start + each + (index < rest)))

    def take(self, count: int | None) -> "Dataset":
        if count is not None and count < 0:
            raise ValueError(f"count is {count}, but must not be negative")
        return _Selection(self, range(len(self))[:count])

    def sample(self, sampler: Sampler) -> "Dataset":
        if not isinstance(sampler, Sampler):
            raise TypeError(f"expected a Sampler, not {type(sampler).__name__}")
        return _Selection(self, list(sampler))

    def transform(self, fn: Callable[..., Any], lazy: bool = True) -> "Dataset":
        changed = _Transformed(self, fn)
        return changed if lazy else SimpleDataset([changed[index] for index in range(len(changed))])

    def transform_first(self, fn: Callable[[Any], Any], lazy: bool = True) -> "Dataset":
        return self.transform(_OnFirst(fn), lazy)


class SimpleDataset(Dataset):
    def __init__(self, data: Any) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, idx: int) -> Any:
        return self._data[idx]


class _Selection(SimpleDataset):
    def __init__(self, dataset: Dataset, indices: Sequence[int]) -> None:
        self._dataset, self._data = dataset, indices

    def __getitem__(self, idx: int) -> Any:
        return self._dataset[self._data[idx]]


class _Transformed(SimpleDataset):
    def __init__(self, dataset: Dataset, fn: Callable[..., Any]) -> None:
        self._data, self._fn = dataset, fn

    def __getitem__(self, idx: int) -> Any:
        item = self._data[idx]
        return self._fn(*item) if isinstance(item, tuple) else self._fn(item)


class _OnFirst:
    """A class and not a closure, so that plain `pickle` takes it."""

    def __init__(self, fn: Callable[[Any], Any]) -> None:
        self._fn = fn

    def __call__(self, first: Any, *others: Any) -> Any:
        return (self._fn(first), *others) if others else self._fn(first)


class ArrayDataset(Dataset):
    def __init__(self, *args: Any) -> None:
        if len({len(array) for array in args}) != 1:
            raise ValueError(f"needs one or more arrays of one length, not of {[len(array) for array in args]}")
        self._arrays = [
            np.asarray(array) if isinstance(array, NDArray) and array.ndim == 1 else array for array in args
        ]

    def __len__(self) -> int:
        return len(self._arrays[0])

    def __getitem__(self, idx: int) -> Any:
        return tuple(array[idx] for array in self._arrays) if len(self._arrays) > 1 else self._arrays[0][idx]


class RecordFileDataset(SimpleDataset):
    """Records as bytes, by their line in the `.idx`. Threads and forked children can share it."""

    def __init__(self, filename: PathLike) -> None:
        self.filename, self.idx_file = os.fspath(filename), _recfeed.beside(os.fspath(filename), "idx")
        super().__init__(Reader(filename))
