"""The stand-in for a NumPy array.

It is no array, since C code reads an array's memory without asking. It has all of an array's attributes and protocols,
and fills its cell before it lends the memory. `_guards` sees to the C functions that take nothing but a true array.
"""

import dis
import operator
import sys
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from .._recfeed import BufferLender
from ._cells import STORED_AS, Cell, Content
from ._fetch import Array, current
from ._picture import require

# What is recorded, by the name of a method or by a function of NumPy's. Handlers are as those of a `Library`.
HANDLERS: dict[Any, Callable[..., Any]] = {}

# All that exist in this process.
LIVING: "weakref.WeakValueDictionary[int, LazyArray]" = weakref.WeakValueDictionary()

_WITHOUT_NUMBERS = "shape", "ndim", "dtype", "size", "itemsize", "nbytes", "strides", "flags"
_BINARY = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_UNARY = "abs neg pos invert bool int float complex index repr str format contains divmod rdivmod sizeof"
_OTHERS = "eq ne lt le gt ge getitem setitem delitem copy deepcopy reduce reduce_ex"

_ASSIGNMENTS = {dis.opmap.get(name) for name in ("STORE_SUBSCR", "STORE_SLICE")}


class _EqualToArray(type):
    def __eq__(cls, other: object) -> bool:
        return other is cls or other is np.ndarray

    def __hash__(cls) -> int:
        return hash(np.ndarray)


class LazyArray(BufferLender, metaclass=_EqualToArray):
    __slots__ = ("_cell", "_view", "__weakref__")

    _cell: Cell
    # What it shows of the cell's buffer.
    _view: Array

    __hash__ = None  # type: ignore[assignment]

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return np.ndarray(*arguments, **options)

    def _filled(self) -> Array:
        self._cell.fill()
        return self._view

    def _lent(self) -> Array:
        """For `canvas[...] = part`, NumPy only copies from it, so the rest of the image need not be rendered."""
        caller = sys._getframe().f_back
        is_assigned = caller is not None and caller.f_code.co_code[caller.f_lasti] in _ASSIGNMENTS
        if is_assigned and self._cell.content is not None and current.fetch is not None:
            return rendered(self)
        return self._filled()

    def become_real(self) -> None:
        """It cannot, so the fetcher puts its array in its place."""
        if (fetch := current.fetch) is not None:
            fetch.kept_arrays.append(self)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return np.ndarray

    @property
    def T(self) -> Any:
        return self.transpose()

    def __len__(self) -> int:
        return len(self._view)

    def __iter__(self) -> Any:
        if (fetch := current.fetch) is not None and self._cell.content is not None:
            # `torch.FloatTensor` goes through anything but a true array number by number, which is very slow.
            fetch.permit.refuse_arrays("the program goes through an array row by row")
        return iter(self._filled())

    def __dir__(self) -> list[str]:
        return dir(self._view)

    def __getattr__(self, name: str) -> Any:
        # A library that probes for an attribute needs no numbers to hear that it is missing.
        return getattr(self._filled() if hasattr(np.ndarray, name) else self._view, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._filled(), name, value)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        return recorded_or_real(HANDLERS.get(function), function, arguments, options)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        handler = HANDLERS.get(ufunc) if method == "__call__" else None
        return recorded_or_real(handler, getattr(ufunc, method), arguments, options)


def _add_method(name: str) -> None:
    real = getattr(np.ndarray, name)

    def method(*arguments: Any, **options: Any) -> Any:
        return recorded_or_real(HANDLERS.get(name), real, arguments, options)

    setattr(LazyArray, name, method)


def _complete_the_class() -> None:
    operators = [prefix + name for name in _BINARY.split() for prefix in ("", "r", "i")]
    for name in (*operators, *_UNARY.split(), *_OTHERS.split()):
        _add_method(f"__{name}__")
    for name, value in vars(np.ndarray).items():
        if callable(value) and not name.startswith("_"):
            _add_method(name)
    for name in _WITHOUT_NUMBERS:
        setattr(LazyArray, name, property(operator.attrgetter(f"_view.{name}")))
    # PyTorch's collation goes by these.
    LazyArray.__name__ = LazyArray.__qualname__ = "ndarray"
    LazyArray.__module__ = "numpy"


_complete_the_class()
_set_cell, _set_view = (vars(LazyArray)[name].__set__ for name in ("_cell", "_view"))


def _attach(array: Any, cell: Cell, view: Array) -> Any:
    _set_cell(array, cell)
    _set_view(array, view)
    cell.handles.append(weakref.ref(array))
    return array


def stand_in(cell: Cell, view: Array) -> Any:
    array = BufferLender.__new__(LazyArray)
    LIVING[id(array)] = array
    return _attach(array, cell, view)


def _new_cell(content: Content, like: Array | None) -> Cell:
    dtype, shape = STORED_AS[content.dtype], content.shape()
    return Cell(content, np.empty(shape, dtype) if like is None else np.empty_like(like, dtype, shape=shape))


def new_array(content: Content, like: Array | None = None) -> Any:
    """It has the order in memory of `like`, and otherwise is contiguous."""
    cell = _new_cell(content, like)
    return stand_in(cell, cell.buffer)


def overwrite(array: Any, content: Content) -> None:
    """Records that all of an array gets other numbers, which come from the same file."""
    cell, view = array._cell, array._view
    require(view.flags.writeable and content.picture.source is cell.content.picture.source)
    require(content.shape() == view.shape and STORED_AS[content.dtype] == view.dtype)
    if view is cell.buffer:
        cell.content = content.with_axes(cell.content.axes)
        return
    # A view can leave its buffer if nothing else shows that.
    require(min(view.strides) > 0 and all(handle() is None or handle() is array for handle in cell.handles))
    cell = _new_cell(content, view)
    _attach(array, cell, cell.buffer)


def content_of(array: Any) -> Content:
    content: Content = array._cell.content_of(array._view)
    return content


def rendered(array: Any, out: Array | None = None) -> Array:
    """A real array with the numbers of a lazy one, which stays lazy."""
    out = np.empty(array.shape, array.dtype) if out is None else out
    array._cell.write(array._view, out)
    return out


def has_stand_in(values: Any) -> bool:
    """Among some arguments, or in the lists and tuples among them."""
    for value in values:
        kind = type(value)
        # A list that starts with a number holds no images, and may be long.
        is_nested = (kind is list or kind is tuple) and value and not isinstance(value[0], int | float)
        if kind is LazyArray or (is_nested and has_stand_in(value)):
            return True
    return False


def recorded_or_real(handler: Any, function: Any, arguments: Any, options: dict[str, Any]) -> Any:
    if handler is not None and current.fetch is not None:
        try:
            result = handler(function, *arguments, **options)
        except Exception:
            result = NotImplemented
        if result is not NotImplemented:
            return result
    stand_ins = {}

    def real(value: Any) -> Any:
        if type(value) is LazyArray:
            stand_ins[id(value._view)] = value
            return value._filled()
        if isinstance(value, list | tuple) and any(has_stand_in([item]) for item in value):
            return [*map(real, value)] if isinstance(value, list) else tuple(map(real, value))
        return value

    result = function(*map(real, arguments), **{name: real(value) for name, value in options.items()})
    # A call that works in place gives its argument back.
    return stand_ins.get(id(result), result)
