"""NumPy's calls on a lazy array: views, copies, dtypes, arithmetic with constants, borders and assignments."""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..._recfeed import Op
from .. import _arithmetic as arithmetic
from .._array import HANDLERS, LazyArray, content_of, new_array, overwrite, recorded_or_real, rendered, stand_in
from .._cells import STORED_AS, Content, window_of
from .._fetch import Array, current
from .._guards import Guards, guarded
from .._picture import require
from .._wrapping import Handler, Swap

Function = Callable[..., Any]
FunctionT = TypeVar("FunctionT", bound=Function)

# For each other type whose objects `np.array` can keep lazy: what gives the stand-in. It takes whether that is a copy.
CONVERSIONS: dict[type, Callable[[Any, bool], Any]] = {}

# `np.dtype.name` is slow.
_DTYPE_NAMES = {dtype: name for name, dtype in STORED_AS.items() if name != "bfloat16"}
_BORDERS = "constant", "edge", "reflect", "symmetric"


def handles(*names: str) -> Callable[[FunctionT], FunctionT]:
    """Each name is that of a method of arrays, of a function of NumPy's, or of both."""

    def register(handler: FunctionT) -> FunctionT:
        for name in names:
            HANDLERS[name] = handler
            if callable(function := vars(np).get(name)):
                HANDLERS[function] = handler
        return handler

    return register


def _is_basic(index: Any) -> bool:
    parts = index if type(index) is tuple else (index,)
    return all(
        part is None or part is ... or type(part) in (int, slice) or isinstance(part, np.integer) for part in parts
    )


@handles("transpose", "swapaxes", "moveaxis", "rollaxis", "squeeze", "expand_dims", "atleast_3d", "reshape")
@handles("flip", "fliplr", "flipud", "rot90")
def _view(function: Function, array: Any, *arguments: Any, **options: Any) -> Any:
    cell = array._cell
    require(cell.content is not None)
    view = function(array._view, *arguments, **options)
    # `reshape` may have copied, and an index may have picked one number.
    require(type(view) is np.ndarray and view.base is cell.buffer or view is array._view)
    return array if view is array._view else stand_in(cell, view)


@handles("__getitem__")
def _part(function: Function, array: Any, index: Any) -> Any:
    if _is_basic(index):
        return _view(function, array, index)
    *others, order = index
    content = content_of(array)
    require(content.axes == "yxc" and others in ([...], [slice(None)] * 2) and list(order) == [2, 1, 0])
    # It is a copy, whose channels NumPy lays out as planes.
    like = function(np.empty((2, 2, 3), np.uint8), index)
    return new_array(content.with_blue_first().then(lambda numbers: numbers[..., [2, 1, 0]]), like)


@handles("shape", "ndim", "size", "empty_like", "zeros_like", "ones_like", "full_like")
def _without_numbers(function: Function, array: Any, *arguments: Any, **options: Any) -> Any:
    return function(array._view, *arguments, **options)


@handles("astype")
def converted(_: Any, array: Any, dtype: Any, order: str = "K", *, copy: bool = True) -> Any:
    view, name = array._view, _DTYPE_NAMES[np.dtype(dtype)]
    require(order in ("K", "C") and array._cell.content is not None)
    if not copy and STORED_AS[name] == view.dtype and (order == "K" or view.flags.c_contiguous):
        return array
    content = content_of(array)
    if name != content.dtype:
        arithmetic.require_room(content, name)
        content = content.then(lambda numbers: numbers.astype(name), dtype=name)
    return new_array(content, view if order == "K" else None)


def _copy(_: Function, array: Any, order: str) -> Any:
    return converted(None, array, array.dtype, order)


HANDLERS["copy"] = lambda function, array, order="C": _copy(function, array, order)
HANDLERS[np.copy] = lambda function, array, order="K": _copy(function, array, order)
HANDLERS["__copy__"] = HANDLERS["__deepcopy__"] = lambda function, array, _memo=None: _copy(function, array, "K")


def _constant(value: Any) -> tuple[Any, float | Array]:
    """A copy for the trail, and its numbers."""
    if type(value) in (int, float) or isinstance(value, np.integer | np.floating):
        return value, float(value)
    require(type(value) in (list, tuple) and len(value) <= 3 or type(value) is np.ndarray and value.size <= 3)
    copy = np.array(value)
    return copy, copy


def _computed(array: Any, name: str, other: Any, compute: Callable[[Array, Any], Array]) -> Content:
    content = content_of(array)
    copy, numbers = _constant(other)
    constants = arithmetic.by_channel(content, numbers)
    # NumPy's rules for the result's dtype differ between its versions, so it is asked.
    tiny = np.ones([3 if axis == "c" and content.picture.channels == 3 else 1 for axis in content.axes], array.dtype)
    with np.errstate(all="ignore"):
        dtype = _DTYPE_NAMES[compute(tiny, copy).dtype]
    scale, shift = arithmetic.computed(content, name, constants, dtype)
    return content.then(lambda numbers: compute(numbers, copy), dtype=dtype, scale=scale, shift=shift)


def _handle_arithmetic(name: str, *names: str) -> None:
    @handles(*names)
    def into_new(function: Function, array: Any, other: Any) -> Any:
        return new_array(_computed(array, name, other, function), array._view)


def _handle_arithmetic_in_place(name: str, method: str) -> None:
    @handles(method)
    def in_place(function: Function, array: Any, other: Any) -> Any:
        overwrite(array, _computed(array, name, other, lambda numbers, constant: function(numbers.copy("K"), constant)))
        return array


_handle_arithmetic("add", "add", "__add__", "__radd__")
_handle_arithmetic("sub", "subtract", "__sub__")
_handle_arithmetic("rsub", "__rsub__")
_handle_arithmetic("mul", "multiply", "__mul__", "__rmul__")
_handle_arithmetic("div", "divide", "__truediv__")
for _name, _method in ("add", "__iadd__"), ("sub", "__isub__"), ("mul", "__imul__"), ("div", "__itruediv__"):
    _handle_arithmetic_in_place(_name, _method)


@handles("__setitem__")
def _assign(_: Function, array: Any, index: Any, value: Any) -> None:
    cell = array._cell
    content, region = cell.content, array._view[index]
    require(_is_basic(index) and region.flags.writeable and type(value) is not LazyArray)
    first, extents, backwards, axes = window_of(content, cell.buffer, region)
    if np.size(value) in (1, 3) and np.ndim(value) <= 1 and axes in ("yxc", "yx", "yx1") and not content.patches:
        colour = np.empty(region.shape[2:] or (1,), region.dtype)
        colour[...] = value
        if extents["c"] == content.picture.channels and not backwards and content.dtype == "uint8":
            op = Op.fill(first["x"], first["y"], (extents["x"], extents["y"]), content.levels_of(colour.tolist()))
            step = arithmetic.writing(cell.buffer, region, lambda part: np.copyto(part, colour))
            cell.content = content.then(step, picture=content.picture.then(op))
            return
    numbers = np.empty(region.shape, region.dtype)
    numbers[...] = value
    arithmetic.assign(cell, region, numbers)


@handles("pad")
def _pad(function: Function, array: Any, pad_width: Any, mode: Any = "constant", **options: Any) -> Any:
    content = content_of(array)
    widths = [(operator.index(before), operator.index(after)) for before, after in pad_width]
    (top, bottom), (left, right), *others = widths
    require(content.axes[:2] == "yx" and len(widths) == array.ndim and others in ([], [(0, 0)]) and mode in _BORDERS)
    require(
        min(top, bottom, left, right) >= 0 and options.keys() <= ({"constant_values"} if mode == "constant" else set())
    )
    fill = content.levels_of([options.get("constant_values", 0)]) if mode == "constant" else (0, 0, 0)
    picture = content.picture.padded(left, top, right, bottom, mode, fill)
    return new_array(content.then(lambda numbers: function(numbers, widths, mode, **options), picture=picture))


@handles("stack")
def _stack(_: Function, arrays: Any, axis: int = 0) -> Any:
    fetch, first = current.fetch, arrays[0]
    require(type(arrays) in (list, tuple) and axis == 0 and first.dtype in _DTYPE_NAMES)
    require(
        all(
            type(one) in (LazyArray, np.ndarray) and (one.shape, one.dtype) == (first.shape, first.dtype)
            for one in arrays
        )
    )
    assert fetch is not None
    batch = fetch.empty((len(arrays), *first.shape), first.dtype)
    for array, row in zip(arrays, batch, strict=True):
        rendered(array, row) if type(array) is LazyArray else np.copyto(row, array)
    return batch


def _conversion(copies: bool, order: str) -> Handler:
    def convert(_: Function, value: Any, dtype: Any = None, *, copy: Any = copies or None, order: Any = order) -> Any:
        require(copy in (None, True))
        if type(value) is not LazyArray:
            value, copy = CONVERSIONS[type(value)](value, bool(copy)), None
        return converted(None, value, value.dtype if dtype is None else dtype, order, copy=bool(copy))

    return convert


def _converting(real: Function, handler: Handler) -> Function:
    """Anything that is not recorded can be left to NumPy, which asks a stand-in for its buffer."""

    @functools.wraps(real)
    def convert(*arguments: Any, **options: Any) -> Any:
        if arguments and (type(arguments[0]) is LazyArray or type(arguments[0]) in CONVERSIONS):
            return recorded_or_real(handler, real, arguments, options)
        return real(*arguments, **options)

    return convert


def _swaps() -> list[Swap]:
    ways = {
        "array": (True, "K"),
        "asarray": (False, "K"),
        "asanyarray": (False, "K"),
        "ascontiguousarray": (False, "C"),
    }
    swaps = [
        Swap(vars(np), name, vars(np)[name], _converting(vars(np)[name], _conversion(*way)))
        for name, way in ways.items()
    ]
    # It would take a stand-in for a list, and so swap rows that are views of each other.
    return [*swaps, Swap(vars(np.random), "shuffle", np.random.shuffle, guarded(np.random.shuffle))]


LIBRARY = Guards()
LIBRARY.follows_imports = False
LIBRARY.further_swaps = _swaps
