"""The stand-in for a tensor.

It is a real tensor over its cell's buffer. Python's calls on it arrive at `__torch_function__`. Code in C++ must ask for
its sizes or strides before it can read it, and that arrives at `__torch_dispatch__`, which fills the buffer in time.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from ._cells import STORED_AS, Cell, Content
from ._fetch import Array, current

DTYPE_NAMES = {getattr(torch, name): name for name in STORED_AS}

# What is recorded of PyTorch's functions. A handler takes the function and its arguments, as those of a `Library` do.
HANDLERS: dict[Any, Callable[..., Any]] = {}

_from_numpy = torch.from_numpy
_set_class = vars(object)["__class__"].__set__
_swap_contents = torch._C._swap_tensor_impl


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


class LazyTensor(torch.Tensor, metaclass=_EqualToItsKind):
    kind: type = torch.Tensor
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
        return self._plain.as_subclass(getattr(kind, "kind", kind) if isinstance(kind, _EqualToItsKind) else kind)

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


def _forward_what_needs_no_numbers() -> None:
    for name in ["shape", "dtype", "ndim", "device", "layout", "is_cpu", "is_cuda", "is_meta", "is_nested", "is_sparse", "requires_grad"]:
        read = functools.partial(lambda name, tensor: getattr(tensor._plain, name), name)
        write = functools.partial(lambda name, tensor, value: setattr(tensor.filled(), name, value), name)
        setattr(LazyTensor, name, property(read, write))
    for name in ["size", "dim", "numel", "nelement", "stride", "element_size", "is_contiguous", "is_floating_point", "is_complex"]:
        setattr(LazyTensor, name, property(functools.partial(lambda name, tensor: getattr(tensor._plain, name), name)))
    LazyTensor.__len__ = lambda tensor: len(tensor._plain)


_forward_what_needs_no_numbers()


@functools.cache
def _subclass_for(kind: type) -> type:
    return _EqualToItsKind(kind.__name__, (LazyTensor, kind), {"kind": kind})  # type: ignore[no-any-return]


def lazy_class_for(kind: Any) -> Any:
    """None for a subclass whose ways are not known."""
    if kind == torch.Tensor:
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


def new_tensor(content: Content, like: Array | None = None, kind: Any = LazyTensor) -> Any:
    """It has the order in memory of `like`, and otherwise is contiguous."""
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
