"""From a lazy array to a tensor."""

from collections.abc import Callable
from typing import Any

import torch

from .._guards import Guards
from .._picture import require
from .._tensor import LazyTensor, require_lazy_tensors, stand_in
from .._tensor import as_tensor as plain_tensor
from ._torch import copied

Real = Callable[..., Any]

LIBRARY = Guards()


@LIBRARY.wraps("torch:from_numpy")
def _sharing(_: Real, array: Any) -> Any:
    require_lazy_tensors()
    require(array._cell.content is not None)
    return stand_in(array._cell, array._view, plain_tensor(array._view, array._cell.content.dtype))


def _converted(array: Any, dtype: Any, device: Any, copies: bool) -> Any:
    require(device in (None, "cpu", torch.device("cpu")) and not torch._C._len_torch_function_stack())
    # PyTorch warns of a read-only array only if it shares that.
    require(array.flags.writeable or not copies)
    tensor = _sharing(torch.from_numpy, array)
    if not copies and dtype in (None, tensor.dtype):
        return tensor
    return copied(tensor, dtype or tensor.dtype, torch.preserve_format, LazyTensor)


@LIBRARY.wraps("torch:tensor")
def _tensor(_: Real, data: Any, *, dtype: Any = None, device: Any = None) -> Any:
    return _converted(data, dtype, device, copies=True)


@LIBRARY.wraps("torch:as_tensor")
def _as_tensor(_: Real, data: Any, dtype: Any = None, device: Any = None) -> Any:
    return _converted(data, dtype, device, copies=False)


@LIBRARY.wraps("torch:asarray")
def _as_array(*_: Any, **_options: Any) -> Any:
    """It would read a stand-in as a row of bytes."""
    return NotImplemented
