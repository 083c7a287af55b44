"""MXNet 2.0's batchify functions. `use_shared_mem` is accepted and has no meaning: a loader always shares."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...._workers._collate import columns
from ..._outside import outside
from ...ndarray import NDArray, array, wrap

__all__ = ["Append", "AsList", "Group", "Pad", "Stack"]
__getattr__ = outside(__name__)


class Stack:
    def __init__(self, use_shared_mem: bool = False) -> None:
        pass

    def __call__(self, data: Sequence[Any]) -> Any:
        if isinstance(data[0], (tuple, list)):
            return [self(column) for column in columns(data)]
        return wrap(np.stack([np.asarray(item) for item in data]))


class Pad:
    def __init__(
        self,
        val: float | None = None,
        dtype: DTypeLike | None = None,
        round_to: int | None = None,
        use_shared_mem: bool = False,
    ) -> None:
        self._value, self._dtype, self._round_to = val or 0, dtype, round_to or 1

    def __call__(self, data: Sequence[Any]) -> NDArray:
        if isinstance(data[0], tuple):
            raise TypeError("Pad takes arrays or lists; use Group for tuples")
        items = [np.asarray(item) for item in data]
        shape = [
            -(-max(lengths) // self._round_to) * self._round_to for lengths in columns([item.shape for item in items])
        ]
        padded = np.full([len(items), *shape], self._value, self._dtype or items[0].dtype)
        for row, item in enumerate(items):
            padded[row, ...][tuple(slice(length) for length in item.shape)] = item
        return wrap(padded)


class Append:
    def __init__(self, expand: bool = True, batch_axis: int = 0, use_shared_mem: bool = False) -> None:
        self._new_axes = (batch_axis,) if expand else ()

    def __call__(self, data: Sequence[Any]) -> list[NDArray]:
        return [wrap(np.expand_dims(np.asarray(array(item)), self._new_axes)) for item in data]


class Group:
    def __init__(self, fn: Callable[[Any], Any] | Sequence[Callable[[Any], Any]], *args: Callable[[Any], Any]) -> None:
        self._functions = [*fn, *args] if isinstance(fn, Sequence) else [fn, *args]

    def __call__(self, data: Sequence[Any]) -> tuple[Any, ...]:
        if len(fields := columns(data)) != len(self._functions):
            raise ValueError(f"the samples have {len(fields)} fields, but there are {len(self._functions)} functions")
        return tuple(function(list(field)) for function, field in zip(self._functions, fields, strict=True))


class AsList:
    def __call__(self, data: Sequence[Any]) -> list[Any]:
        return list(data)
