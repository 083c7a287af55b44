"""As much of `mx.nd` as data sets use."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._errors import as_mxnet_errors
from ._outside import outside
from ._shapes import decoded_shape
from .context import Context, cpu

__all__ = [
    "NDArray",
    "arange",
    "array",
    "empty",
    "expand_dims",
    "flip",
    "full",
    "ones",
    "ones_like",
    "reshape",
    "transpose",
    "zeros",
    "zeros_like",
]
__getattr__ = outside(__name__)

Shape = int | Sequence[int]


class NDArray(np.ndarray[Any, np.dtype[Any]]):
    """A NumPy array that answers MXNet's calls for getting at its values."""

    # Of a single number, its place in the array that it was taken from.
    _origin: Any = None

    def asnumpy(self) -> np.ndarray[Any, np.dtype[Any]]:
        """A copy, as in MXNet. `np.asarray` makes none."""
        return np.array(self, order="C")

    def asscalar(self) -> Any:
        return np.asarray(self).reshape(())[()]

    def wait_to_read(self) -> None:
        """Nothing here is computed in the background."""

    @property
    def context(self) -> Context:
        return cpu()

    ctx = context

    def as_in_context(self, context: Context) -> "NDArray":
        return self

    def transpose(self, *numpy_axes: Any, axes: Sequence[int] | None = None) -> "NDArray":
        """A copy with the keyword, as in MXNet, and a view in NumPy's forms."""
        return wrap(np.asarray(self).transpose(*numpy_axes)) if axes is None else transpose(self, axes)

    def expand_dims(self, axis: int, inplace: bool = False) -> "NDArray":
        view = wrap(np.expand_dims(np.asarray(self), axis))
        return view if inplace else view.copy()

    @as_mxnet_errors
    def reshape(self, *sides: Any, shape: Any = None, reverse: bool = False, **numpy_options: Any) -> "NDArray":
        """A side of 0 stays, -1 is inferred, -2 is all the rest, -3 merges two, and -4 splits one into the next two."""
        codes = np.ravel((sides or shape) if len(sides) != 1 else sides[0]).tolist()
        shape = decoded_shape(self.shape, codes, reverse) if self.size else codes
        return wrap(np.asarray(self).reshape(shape, **numpy_options))

    def __getitem__(self, index: Any) -> Any:
        # In MXNet, even a single number is an array.
        found = np.asarray(self)[index]
        if np.ndim(found) > 0:
            return wrap(found)
        # It is a copy, so that two can be swapped. `labels[row][:] = label` still reaches the array.
        number = wrap(np.atleast_1d(found))
        number._origin = np.asarray(self)[(*index, None) if isinstance(index, tuple) else (index, None)]
        return number

    def __setitem__(self, index: Any, value: Any) -> None:
        is_one_number = isinstance(value, np.ndarray) and value.size == 1
        np.asarray(self)[index] = np.asarray(value).reshape(()) if is_one_number else value
        if self._origin is not None:
            self._origin[...] = self

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))

    def __int__(self) -> int:
        return int(self.asscalar())

    def __float__(self) -> float:
        return float(self.asscalar())

    def __repr__(self) -> str:
        return f"{np.asarray(self)}\n<NDArray {'x'.join(map(str, self.shape))}>"

    __str__ = __repr__

    def __getattr__(self, name: str) -> NoReturn:
        outside("mxnet.nd.NDArray")(name)


def wrap(values: ArrayLike) -> NDArray:
    return np.asarray(values).view(NDArray)


def array(source_array: ArrayLike, ctx: object = None, dtype: DTypeLike | None = None) -> NDArray:
    """A copy, in float32 unless the source is an `NDArray`."""
    default = source_array.dtype if isinstance(source_array, NDArray) else np.float32
    return wrap(np.array(source_array, default if dtype is None else dtype, ndmin=1))


def transpose(data: ArrayLike, axes: Sequence[int] | None = None) -> NDArray:
    return wrap(np.transpose(np.asarray(data), axes or None).copy())


def flip(data: ArrayLike, axis: int | tuple[int, ...]) -> NDArray:
    return wrap(np.flip(np.asarray(data), axis).copy())


def expand_dims(data: ArrayLike, axis: int) -> NDArray:
    return wrap(data).expand_dims(axis)


def reshape(data: ArrayLike, shape: Shape, reverse: bool = False) -> NDArray:
    return wrap(data).reshape(shape, reverse=reverse).copy()


def full(shape: Shape, val: float, ctx: object = None, dtype: DTypeLike | None = None) -> NDArray:
    return wrap(np.full(shape, val, np.float32 if dtype is None else dtype))


def zeros(shape: Shape, ctx: object = None, dtype: DTypeLike | None = None) -> NDArray:
    return wrap(np.zeros(shape, np.float32 if dtype is None else dtype))


def empty(shape: Shape, ctx: object = None, dtype: DTypeLike | None = None) -> NDArray:
    """It holds zeros, so that a row that is never written shows no old memory."""
    return zeros(shape, ctx, dtype)


def ones(shape: Shape, ctx: object = None, dtype: DTypeLike | None = None) -> NDArray:
    return full(shape, 1, ctx, dtype)


def zeros_like(data: ArrayLike) -> NDArray:
    return wrap(np.zeros_like(data, order="C"))


def ones_like(data: ArrayLike) -> NDArray:
    return wrap(np.ones_like(data, order="C"))


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    *,
    ctx: object = None,
    dtype: DTypeLike | None = None,
) -> NDArray:
    numbers = np.arange(0, start, step) if stop is None else np.arange(start, stop, step)
    return array(numbers.repeat(repeat), ctx, dtype)
