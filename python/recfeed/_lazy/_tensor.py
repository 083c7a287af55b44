"""The stand-in for a tensor.

It is a real tensor over its cell's buffer. Python's calls on it arrive at `__torch_function__`. Code in C++ must ask
for its sizes or strides before it can read it. That arrives at `__torch_dispatch__`, which fills the buffer in time.
"""

import functools
import importlib
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ._cells import STORED_AS, Cell, Content
from ._fetch import Array, current
from ._picture import require
from ._wrapping import Library, added_to

DTYPE_NAMES = {getattr(torch, name): name for name in STORED_AS}

# What is recorded of PyTorch's functions. A handler takes the function and its arguments, as those of a `Library` do.
HANDLERS: dict[Any, Callable[..., Any]] = {}

# What `new_tensor` takes for an image whose channels lie side by side.
CHANNELS_LAST = np.empty((2, 2, 2), np.uint8).transpose(2, 0, 1)

_from_numpy = torch.from_numpy
_set_class = vars(object)["__class__"].__set__
_swap_contents = torch._C._swap_tensor_impl


def _remember_constructors() -> None:
    """PyTorch lists the functions that follow a default device once, and must not find our wrappers then."""
    importlib.import_module("torch.utils._device")._device_constructors()


_remember_constructors()


def as_array(tensor: Any) -> Array:
    array: Array = (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).numpy()
    return array


def as_tensor(array: Array, dtype: str) -> Any:
    tensor = _from_numpy(array)
    return tensor.view(torch.bfloat16) if dtype == "bfloat16" else tensor


def on_tensor(content: Content, call: Callable[[Any], Any]) -> Callable[[Array], Array]:
    """A step of a trail that calls a function on a tensor."""
    dtype = content.dtype
    return lambda array: as_array(call(as_tensor(array, dtype)))


class _EqualToItsKind(type(torch.Tensor)):  # type: ignore[misc]
    """Programs keep options in dictionaries by the type of a tensor, as torchvision's `fill` and `ToDtype` do."""

    kind: type

    def __eq__(cls, other: object) -> bool:
        return other is cls or other is cls.kind

    def __hash__(cls) -> int:
        return hash(cls.kind)


class _StandIn(torch.Tensor):
    # The class that it stands for.
    kind: type
    _cell: Cell
    # The same view of the cell's buffer, as a plain tensor and as an array.
    _plain: Any
    _array: Array

    def filled(self) -> Any:
        self._cell.fill()
        return self._plain if self.kind is torch.Tensor else self._plain.as_subclass(self.kind)

    def become_real(self) -> None:
        """No call on it may be running, since its C++ object is replaced."""
        kind, plain = self.kind, self._plain
        alias = plain.detach().requires_grad_(plain.requires_grad)
        del self._cell, self._plain, self._array
        _swap_contents(self, alias)
        _set_class(self, kind)

    def as_subclass(self, kind: type) -> Any:
        if self._cell.content is not None and current.fetch is not None and (lazy_kind := lazy_class_for(kind)):
            return stand_in(self._cell, self._array, self._plain, lazy_kind)
        self._cell.fill()
        return _as_real_subclass(self._plain, kind)

    def __new__(cls, *arguments: Any, **options: Any) -> Any:
        return cls.kind(*arguments, **options)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self.kind

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        options = options or {}
        if current.fetch is not None and (handler := HANDLERS.get(function)) is not None:
            try:
                result = handler(function, *arguments, **options)
            except Exception:
                result = NotImplemented
            if result is not NotImplemented:
                return result
        return _with_real_numbers(function, arguments, options)

    @classmethod
    def __torch_dispatch__(cls, function: Any, _: Any, arguments: Any = (), options: Any = None) -> Any:
        return _with_real_numbers(function, arguments, options or {})


def _forward(name: str) -> None:
    """It needs no numbers to read."""

    def read(tensor: Any) -> Any:
        return getattr(tensor._plain, name)

    def write(tensor: Any, value: Any) -> None:
        setattr(tensor.filled(), name, value)

    setattr(_StandIn, name, property(read, write))


for _name in (
    *("shape", "size", "ndim", "dim", "numel", "nelement", "stride", "is_contiguous", "__len__"),
    *("dtype", "element_size", "is_floating_point", "is_complex", "requires_grad"),
    *("device", "is_cpu", "is_cuda", "is_meta", "layout", "is_nested", "is_sparse"),
):
    _forward(_name)


@functools.cache
def _subclass_for(kind: type) -> type:
    """It has the names of its kind too, which some libraries go by."""
    subclass: type = _EqualToItsKind(kind.__name__, (_StandIn, kind), {"kind": kind, "__module__": kind.__module__})
    return subclass


LazyTensor = _subclass_for(torch.Tensor)


def _real_class(kind: Any) -> Any:
    return kind.kind if isinstance(kind, _EqualToItsKind) else kind


def lazy_class_for(kind: Any) -> Any:
    """None for a subclass whose ways are not known."""
    kind = _real_class(kind)
    if kind is torch.Tensor:
        return LazyTensor
    if (kind.__module__, kind.__name__) == ("torchvision.tv_tensors._image", "Image"):
        from torchvision.tv_tensors import _torch_function_helpers

        return None if _torch_function_helpers._must_return_subclass() else _subclass_for(kind)
    return None


def is_lazy(value: object) -> bool:
    return type(type(value)) is _EqualToItsKind


def stand_in(cell: Cell, array: Array, plain: Any, kind: Any = LazyTensor) -> Any:
    tensor = torch.Tensor._make_subclass(kind, plain, False, dispatch_sizes_strides_policy="sizes")
    tensor._cell, tensor._array, tensor._plain = cell, array, plain
    cell.handles.append(weakref.ref(tensor))
    return tensor


def require_lazy_tensors() -> None:
    fetch = current.fetch
    require(LIBRARY.is_on and fetch is not None and fetch.permit.tensors)


def new_tensor(content: Content, like: Array | None = None, kind: Any = LazyTensor) -> Any:
    """It has the order in memory of `like`, and otherwise is contiguous."""
    require_lazy_tensors()
    dtype = STORED_AS[content.dtype]
    buffer = np.empty(content.shape(), dtype) if like is None else np.empty_like(like, dtype, shape=content.shape())
    return stand_in(Cell(content, buffer), buffer, as_tensor(buffer, content.dtype), kind)


def content_of(tensor: Any) -> Content:
    content: Content = tensor._cell.content_of(tensor._array)
    return content


def rendered(tensor: Any, out: Any = None) -> Any:
    """A real tensor with the numbers of a lazy one, which stays lazy."""
    if out is None:
        out = torch.empty(tensor.shape, dtype=tensor.dtype, device="cpu")
    tensor._cell.write(tensor._array, as_array(out))
    return out


def _with_real_numbers(function: Any, arguments: Any, options: dict[str, Any]) -> Any:
    stand_ins = {}

    def real(value: Any) -> Any:
        if is_lazy(value):
            tensor = value.filled()
            stand_ins[id(tensor)] = value, tensor
            return tensor
        if type(value) is slice:
            return slice(real(value.start), real(value.stop), real(value.step))
        if isinstance(value, list | tuple):
            items = [real(item) for item in value]
            is_changed = any(new is not old for new, old in zip(items, value, strict=True))
            return (items if isinstance(value, list) else tuple(items)) if is_changed else value
        return value

    result = function(*real(arguments), **{name: real(value) for name, value in options.items()})
    # A call that works in place gives its argument back.
    return stand_ins[id(result)][0] if id(result) in stand_ins else result


_DATA, _AS_SUBCLASS = torch.Tensor.data, torch.Tensor.as_subclass


def _set_data(tensor: Any, value: Any) -> None:
    """It copies the pointer to the numbers, and asks no question that a stand-in would hear."""
    _DATA.__set__(tensor, value.filled() if is_lazy(value) else value)


def _as_real_subclass(tensor: Any, cls: Any) -> Any:
    """Libraries give a result the `type` of their argument."""
    return _AS_SUBCLASS(tensor, _real_class(cls))


LIBRARY = Library()
LIBRARY.further_swaps = lambda: [
    added_to(torch.Tensor, "data", property(_DATA.__get__, _set_data)),
    added_to(torch.Tensor, "as_subclass", _as_real_subclass),
]
