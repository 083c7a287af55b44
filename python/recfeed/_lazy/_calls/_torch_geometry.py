"""PyTorch's calls that move the pixels of a lazy tensor."""

import operator
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from .._cells import ONES, ZEROS, Content
from .._picture import BLACK, FLIP_ACROSS, FLIP_DOWN, require
from .._tensor import HANDLERS, content_of, new_tensor, on_tensor
from ._torch import handles

Function = Callable[..., Any]

CURVES = {"bilinear": "bilinear", "bicubic": "cubic"}
_BORDERS = {"constant": "constant", "reflect": "reflect", "replicate": "edge"}


def planes_in(tensor: Any) -> Content:
    """It refuses a tensor whose last dimensions are not the image's channels, rows and columns."""
    content = content_of(tensor)
    require(content.dtype in ("uint8", "float32", "float64"))
    return content.with_axes("1" * (tensor.ndim - 3) + "cyx")


def changed(tensor: Any, content: Content, call: Callable[[Any], Any], **changes: Any) -> Any:
    """A new tensor whose channels lie as those of this one."""
    return new_tensor(content.then(on_tensor(content, call), **changes), tensor._array)


@handles("flip")
def _flip(_: Function, tensor: Any, *given: Any, dims: Any = None) -> Any:
    chosen = given if dims is None else (dims,)
    dims = [*map(operator.index, chosen[0] if len(chosen) == 1 and not isinstance(chosen[0], int) else chosen)]
    content = content_of(tensor)
    axes = [content.axes[dim] for dim in dims]
    require(dims and len(set(axes)) == len(axes) and not (given and chosen is not given))
    flipped = content.with_blue_first() if "c" in axes and content.picture.channels == 3 else content
    picture = flipped.picture.then(FLIP_ACROSS) if "x" in axes else flipped.picture
    return changed(
        tensor, flipped, lambda real: real.flip(dims), picture=picture.then(FLIP_DOWN) if "y" in axes else picture
    )


def _interpolate(
    function: Function, tensor: Any, *, size: Any, mode: str, align_corners: Any, antialias: bool, **others: Any
) -> Any:
    """The nearest pixel is left to PyTorch, which finds it in float32."""
    content = planes_in(tensor)
    require(tensor.ndim == 4 and not align_corners and all(value is None for value in others.values()))
    height, width = map(operator.index, (size, size) if type(size) is int else size)
    picture = content.picture.resized((width, height), CURVES[mode], bool(antialias))
    options = {"mode": mode, "align_corners": align_corners, "antialias": antialias}
    return changed(tensor, content, lambda real: function(real, (height, width), **options), picture=picture)


def _pad(function: Function, tensor: Any, pad: Any, mode: str = "constant", value: Any = None) -> Any:
    content, border = planes_in(tensor), _BORDERS[mode]
    left, right, top, bottom = sides = [*map(operator.index, pad)]
    require(tensor.ndim <= 4 and (border == "constant" or not value))
    fill = content.levels_of([value or 0]) if border == "constant" else BLACK
    picture = content.picture.padded(left, top, right, bottom, border, fill)
    return changed(tensor, content, lambda real: function(real, sides, mode, value), picture=picture)


HANDLERS[functional.interpolate] = _interpolate
HANDLERS[functional.pad] = HANDLERS[torch._C._nn.pad] = _pad


def _handle_return_to_levels(name: str, changes_no_level: Callable[..., bool]) -> None:
    """torchvision resizes bytes as floats. What is rendered has whole levels from 0 to 255 already."""

    @handles(name, f"{name}_")
    def keep(function: Function, tensor: Any, *arguments: Any, **options: Any) -> Any:
        content = content_of(tensor)
        require((content.scale, content.shift) == (ONES, ZEROS) and content.dtype == "float32")
        require(changes_no_level(*arguments, **options))
        step = on_tensor(content, lambda real: getattr(real, name)(*arguments, **options))
        if not function.__name__.endswith("_"):
            return new_tensor(content.then(step), tensor._array)
        require(tensor._array is tensor._cell.buffer)
        tensor._cell.content = content.then(step)
        return tensor


_handle_return_to_levels("round", lambda: True)
_handle_return_to_levels("clamp", lambda min, max: type(min) is type(max) is int and (min, max) == (0, 255))
