"""PyTorch's calls on one lazy tensor: views, copies, dtypes, arithmetic with constants, and assignments."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

from .. import _arithmetic as arithmetic
from .._cells import window_of
from .._fetch import Array
from .._picture import require
from .._tensor import (
    DTYPE_NAMES,
    HANDLERS,
    LazyTensor,
    as_array,
    content_of,
    is_lazy,
    new_tensor,
    on_tensor,
    rendered,
    stand_in,
)

Function = Callable[..., Any]
FunctionT = TypeVar("FunctionT", bound=Function)


def handles(*names: str) -> Callable[[FunctionT], FunctionT]:
    """Each name is that of a method of tensors, of a function of `torch`, or of both."""

    def register(handler: FunctionT) -> FunctionT:
        for owner in torch.Tensor, torch:
            found = (vars(torch).get(name) if owner is torch else getattr(owner, name, None) for name in names)
            HANDLERS.update({function: handler for function in found if callable(function)})
        return handler

    return register


def is_basic(index: Any) -> bool:
    """Whether it gives a view."""
    parts = index if type(index) is tuple else (index,)
    return all(part is None or part is ... or type(part) in (int, slice) for part in parts)


def _view(function: Function, tensor: Any, arguments: Any, options: Any, kind: Any = LazyTensor) -> Any:
    require(tensor._cell.content is not None and not any(map(is_lazy, arguments)))
    plain = function(tensor._plain, *arguments, **options)
    if plain is tensor._plain and type(tensor) is kind:
        return tensor
    array = as_array(plain)
    if plain.is_set_to(tensor._plain) and plain.dtype == tensor.dtype:
        array = tensor._array
    # What is no image is left to the real call, and so is a copy that `reshape` has made.
    if array is not tensor._array:
        require(plain.dtype == tensor.dtype)
        window_of(tensor._cell.content, tensor._cell.buffer, array)
    return stand_in(tensor._cell, array, plain, kind)


@handles("permute", "transpose", "swapaxes", "movedim", "moveaxis", "squeeze", "unsqueeze", "narrow", "view", "reshape")
@handles("as_strided")
def _rearranged(function: Function, tensor: Any, *arguments: Any, **options: Any) -> Any:
    return _view(function, tensor, arguments, options)


@handles("__getitem__")
def _part(function: Function, tensor: Any, index: Any) -> Any:
    require(is_basic(index))
    return _view(function, tensor, (index,), {})


@handles("detach")
def _detached(function: Function, tensor: Any) -> Any:
    return _view(function, tensor, (), {}, type(tensor))


@handles("requires_grad_")
def _without_gradient(_: Function, tensor: Any, requires_grad: bool = True) -> Any:
    require(requires_grad is False and not tensor.requires_grad)
    return tensor


def _same(tensor: Any, kind: Any) -> Any:
    return tensor if type(tensor) is kind else stand_in(tensor._cell, tensor._array, tensor._plain, kind)


def copied(tensor: Any, dtype: Any, memory_format: Any, kind: Any) -> Any:
    require(memory_format in (torch.preserve_format, torch.contiguous_format))
    content, name = content_of(tensor), DTYPE_NAMES[dtype]
    if name != content.dtype:
        arithmetic.require_room(content, name)
        content = content.then(on_tensor(content, lambda real: real.to(dtype)), dtype=name)
    return new_tensor(content, tensor._array if memory_format == torch.preserve_format else None, kind)


@handles("clone")
def _clone(_: Function, tensor: Any, *, memory_format: Any = torch.preserve_format) -> Any:
    return copied(tensor, tensor.dtype, memory_format, type(tensor))


@handles("contiguous")
def _contiguous(_: Function, tensor: Any, memory_format: Any = torch.contiguous_format) -> Any:
    require(memory_format == torch.contiguous_format and tensor._cell.content is not None)
    return (
        _same(tensor, LazyTensor) if tensor.is_contiguous() else copied(tensor, tensor.dtype, memory_format, LazyTensor)
    )


def _converted(tensor: Any, dtype: Any, kind: Any) -> Any:
    require(tensor._cell.content is not None)
    return _same(tensor, kind) if dtype == tensor.dtype else copied(tensor, dtype, torch.preserve_format, kind)


@handles("to")
def _to(_: Function, tensor: Any, *arguments: Any, **options: Any) -> Any:
    device, dtype, _, memory_format = torch._C._nn._parse_to(*arguments, **options)
    require((device is None or device == tensor.device) and memory_format in (None, torch.preserve_format))
    return _converted(tensor, dtype or tensor.dtype, type(tensor))


@handles("type")
def _type(_: Function, tensor: Any, dtype: Any) -> Any:
    return _converted(tensor, dtype if isinstance(dtype, torch.dtype) else dtype.dtype, LazyTensor)


def _handle_conversion(name: str, dtype: Any) -> None:
    handles(name)(lambda _, tensor: _converted(tensor, dtype, LazyTensor))


for _name in "float", "half", "double", "bfloat16":
    _handle_conversion(_name, getattr(torch, _name))


def _constant(value: Any) -> tuple[Any, float | Array]:
    """A copy for the trail, and its numbers."""
    if type(value) in (int, float):
        return value, value
    require(type(value) is torch.Tensor and value.numel() <= 3 and not value.requires_grad)
    copy = value.clone()
    return copy, copy.numpy()


def _handle_arithmetic(name: str, *names: str) -> None:
    @handles(*names)
    def into_new(function: Function, tensor: Any, other: Any) -> Any:
        content = content_of(tensor)
        copy, numbers = _constant(other)
        dtype = torch.result_type(tensor._plain, copy)
        dtype = DTYPE_NAMES[torch.get_default_dtype() if name == "div" and not dtype.is_floating_point else dtype]
        scale, shift = arithmetic.computed(content, name, arithmetic.by_channel(content, numbers), dtype)
        step = on_tensor(content, lambda real: function(real, copy))
        return new_tensor(content.then(step, dtype=dtype, scale=scale, shift=shift), tensor._array)


def _handle_arithmetic_in_place(name: str, *names: str) -> None:
    @handles(*names)
    def in_place(function: Function, tensor: Any, other: Any) -> Any:
        if not is_lazy(tensor):
            # Batches are also made by adding each sample to a row of zeros.
            require(name == "add" and tensor._base is not None and not other.requires_grad)
            return function(tensor, rendered(other))
        copy, numbers = _constant(other)
        step = on_tensor(content_of(tensor), lambda real: function(real, copy))
        arithmetic.change_in_place(tensor._cell, tensor._array, name, numbers, step)
        return _same(tensor, LazyTensor)


_handle_arithmetic("add", "add", "__add__", "__radd__")
_handle_arithmetic("sub", "sub", "subtract", "__sub__")
_handle_arithmetic("rsub", "__rsub__")
_handle_arithmetic("mul", "mul", "multiply", "__mul__", "__rmul__")
_handle_arithmetic("div", "div", "divide", "true_divide", "__truediv__")
_handle_arithmetic_in_place("add", "add_", "__iadd__")
_handle_arithmetic_in_place("sub", "sub_", "__isub__")
_handle_arithmetic_in_place("mul", "mul_", "__imul__")
_handle_arithmetic_in_place("div", "div_", "__itruediv__", "__idiv__")


def erase(tensor: Any, index: Any, value: Any) -> None:
    require(is_basic(index) and not is_lazy(value) and not getattr(value, "requires_grad", False))
    require(tensor._cell.content is not None)
    region = tensor._plain[index]
    numbers = torch.empty(region.shape, dtype=region.dtype, device="cpu")
    numbers[...] = value
    arithmetic.assign(tensor._cell, as_array(region), as_array(numbers))
