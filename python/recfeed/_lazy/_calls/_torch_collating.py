"""Where lazy tensors are rendered: into a stack, or into a part of a real tensor."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils import collate

from .._cells import STORED_AS
from .._fetch import current
from .._picture import require
from .._tensor import DTYPE_NAMES, as_array, as_tensor, is_lazy, lazy_class_for, rendered
from .._wrapping import Library, added_to
from . import _torch_geometry  # noqa: F401 (it adds its handlers)
from ._torch import erase, handles, is_basic

Function = Callable[..., Any]

_NEW_FULL = torch.Tensor.new_full

LIBRARY = Library()
LIBRARY.registries = lambda: [collate.default_collate_fn_map]


def is_ordinary(tensor: Any) -> bool:
    """Whether NumPy can stand for it."""
    is_plain = type(tensor) is torch.Tensor and tensor.layout == torch.strided and not tensor.is_nested
    return bool(is_plain and tensor.is_cpu and not tensor.requires_grad and tensor.dtype in DTYPE_NAMES)


def batch_of(shape: Sequence[int], dtype: Any) -> Any:
    """An unwritten tensor, in recycled memory if it is large."""
    fetch, name = current.fetch, DTYPE_NAMES[dtype]
    assert fetch is not None
    return as_tensor(fetch.empty(tuple(shape), STORED_AS[name]), name)


def _check_joinable(tensors: Sequence[Any]) -> None:
    require(type(tensors) in (list, tuple))
    for tensor in tensors:
        is_known = is_lazy(tensor) or is_ordinary(tensor) or is_ordinary(_without_image_class(tensor))
        require(is_known and tensor.dtype == tensors[0].dtype and not tensor.requires_grad)


def _without_image_class(tensor: Any) -> Any:
    is_image = type(tensor).__module__ == "torchvision.tv_tensors._image"
    return tensor.as_subclass(torch.Tensor) if is_image and lazy_class_for(type(tensor)) else tensor


def _write_all(tensors: Sequence[Any], parts: Any) -> None:
    for tensor, part in zip(tensors, parts, strict=True):
        if is_lazy(tensor):
            tensor._cell.write(tensor._array, part)
        else:
            np.copyto(part, as_array(tensor))


@handles("stack")
def _stack(_: Function, tensors: Sequence[Any], dim: int = 0, *, out: Any = None) -> Any:
    _check_joinable(tensors)
    shape = list(tensors[0].shape)
    require(type(dim) is int and -len(shape) - 1 <= dim <= len(shape) and shape)
    require(all(tensor.shape == tensors[0].shape for tensor in tensors))
    dim %= len(shape) + 1
    shape.insert(dim, len(tensors))
    if out is None:
        out = batch_of(shape, tensors[0].dtype)
    require(is_ordinary(out) and list(out.shape) == shape and out.dtype == tensors[0].dtype)
    _write_all(tensors, np.moveaxis(as_array(out), dim, 0))
    return out


@handles("cat", "concat", "concatenate")
def _cat(_: Function, tensors: Sequence[Any], dim: int = 0) -> Any:
    _check_joinable(tensors)
    shape = list(tensors[0].shape)
    require(type(dim) is int and -len(shape) <= dim < len(shape))
    dim %= len(shape)
    others = [[side for axis, side in enumerate(tensor.shape) if axis != dim] for tensor in tensors]
    require(
        all(sides == others[0] and tensor.ndim == len(shape) for sides, tensor in zip(others, tensors, strict=True))
    )
    ends = np.cumsum([tensor.shape[dim] for tensor in tensors])
    shape[dim] = int(ends[-1])
    out = batch_of(shape, tensors[0].dtype)
    _write_all(tensors, np.split(as_array(out), ends[:-1], dim))
    return out


@LIBRARY.wraps("torch.utils.data._utils.collate:collate_tensor_fn")
def _collate_tensors(_: Function, batch: Sequence[Any], *, collate_fn_map: Any = None) -> Any:
    """In a worker, PyTorch's own would stack into fresh shared memory."""
    fetch = current.fetch
    assert fetch is not None
    if any(map(is_lazy, batch)):
        return _stack(torch.stack, batch)
    first = batch[0]
    if not (fetch.is_in_worker and type(first) is torch.Tensor and first.layout == torch.strided and first.is_cpu):
        return NotImplemented
    if (
        not (first.is_nested or first.is_quantized)
        and (memory := fetch.memory.take(first.nbytes * len(batch))) is not None
    ):
        return torch.stack(batch, out=as_tensor(memory, "uint8").view(first.dtype).view(len(batch), *first.shape))
    # The parcel of a batch of images carries small tensors more cheaply.
    return torch.stack(batch) if fetch.opened and not first.is_nested else NotImplemented


@handles("copy_")
def _copy_into(function: Function, target: Any, source: Any, non_blocking: bool = False) -> Any:
    require(is_ordinary(target) and is_lazy(source) and not source.requires_grad)
    if (target.shape, target.dtype) == (source.shape, source.dtype) and 0 not in target.stride():
        return rendered(source, target)
    return function(target, rendered(source))


@handles("__setitem__")
def _assign(function: Function, target: Any, index: Any, value: Any) -> None:
    if is_lazy(target):
        erase(target, index, value)
        return
    require(is_ordinary(target) and is_lazy(value) and not value.requires_grad)
    if is_basic(index) and target[index].shape == value.shape:
        _copy_into(torch.Tensor.copy_, target[index], value)
    else:
        function(target, index, rendered(value))


def _filled_batch(size: Any, value: Any, dtype: Any, device: Any, default_device: Any) -> Any:
    """A large tensor that is made while images wait is taken for the batch that they will be copied into."""
    fetch = current.fetch
    if fetch is None or not fetch.opened or len(size) < 3:
        return NotImplemented
    require(torch.device(device or default_device).type == "cpu" and not torch._C._len_torch_function_stack())
    require(type(value) in (int, float) and all(type(side) is int and side > 0 for side in size))
    memory = fetch.memory.take(math.prod(size) * dtype.itemsize)
    return NotImplemented if memory is None else as_tensor(memory, "uint8").view(dtype).view(*size).fill_(value)


def _sides(size: tuple[Any, ...]) -> Any:
    return size if isinstance(size[0], int) else size[0] if len(size) == 1 else ()


@LIBRARY.wraps("torch:zeros")
def _zeros(_: Function, *size: Any, dtype: Any = None, device: Any = None) -> Any:
    return _filled_batch(_sides(size), 0, dtype or torch.get_default_dtype(), device, "cpu")


@handles("new_zeros")
def _new_zeros(function: Function, like: Any, *size: Any, **options: Any) -> Any:
    return _new_full(function, like, _sides(size), 0, **options)


@handles("new_full")
def _new_full(_: Function, like: Any, size: Any, fill_value: Any, *, dtype: Any = None, device: Any = None) -> Any:
    require(like.layout == torch.strided and (is_lazy(like) or type(like) is torch.Tensor))
    batch = _filled_batch(size, fill_value, dtype or like.dtype, device, like.device)
    if batch is NotImplemented and is_lazy(like):
        # It needs none of the image's numbers.
        return like._plain.new_full(size, fill_value, dtype=dtype, device=device)
    return batch


# Masks are real tensors, and their batches are made in the same way.
LIBRARY.further_swaps = lambda: [added_to(torch.Tensor, "new_full", LIBRARY.wrapper(_NEW_FULL, _new_full))]
