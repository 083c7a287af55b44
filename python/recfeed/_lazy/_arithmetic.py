"""Sums and products with constants, which only change how levels become floats, and assignments."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ._cells import ONES, ZEROS, Cell, Content, Triple, viewing, window_of
from ._fetch import Array
from ._picture import require

# From the scale, the shift and the constant to the new scale and shift.
_CHANGES: dict[str, Callable[[float, float, float], tuple[float, float]]] = {
    "add": lambda scale, shift, constant: (scale, shift + constant),
    "sub": lambda scale, shift, constant: (scale, shift - constant),
    "rsub": lambda scale, shift, constant: (-scale, constant - shift),
    "mul": lambda scale, shift, constant: (scale * constant, shift * constant),
    "div": lambda scale, shift, constant: (scale / constant, shift / constant),
}

# For each dtype: how many levels from 0 the numbers may lie before it rounds them by a part of a level that counts, and
# the range of the step between two levels. bfloat16 rounds by whole levels, so its arithmetic is the library's.
_ROOM = {"float16": (512, 1e-4, 64), "float32": (1 << 18, 1e-20, 1e20), "float64": (1 << 18, 1e-20, 1e20)}


def by_channel(content: Content, constant: float | Array) -> Triple:
    """It refuses a constant that differs along any other axis."""
    if not isinstance(constant, np.ndarray):
        return (float(constant),) * 3
    require(constant.ndim <= len(content.axes) and constant.dtype.kind in "fiu")
    if constant.size == 1:
        return (float(constant.item()),) * 3
    wanted = [3 if name == "c" else 1 for name in content.axes[len(content.axes) - constant.ndim :]]
    require(list(constant.shape) == wanted and content.picture.channels == 3)
    first, second, third = map(float, constant.flat)
    return first, second, third


def require_room(content: Content, dtype: str) -> None:
    """Whether its numbers can change to another dtype."""
    # Floats are cut off to whole numbers, which only levels stay through. bfloat16 has lost too much.
    require(content.dtype != "bfloat16" and (dtype != "uint8" or (content.scale, content.shift) == (ONES, ZEROS)))
    require(dtype != "float16" or max(map(abs, content.scale + content.shift)) < _ROOM[dtype][2])


def computed(content: Content, name: str, constants: Triple, dtype: str) -> tuple[Triple, Triple]:
    """The scale and the shift after an operation whose result has this dtype."""
    return _checked(list(map(_CHANGES[name], content.scale, content.shift, constants)), dtype)


@functools.lru_cache(64)
def standardised(
    scale: Triple, shift: Triple, mean: tuple[float, ...], deviation: tuple[float, ...]
) -> tuple[Triple, Triple]:
    """As `computed`, for subtracting and dividing by one number, or by one for each channel."""
    terms = zip(scale, shift, mean * 3, deviation * 3, strict=False)
    return _checked(
        [(factor / spread, (offset - centre) / spread) for factor, offset, centre, spread in terms], "float32"
    )


def _checked(changed: list[tuple[float, float]], dtype: str) -> tuple[Triple, Triple]:
    most_levels, least_step, most_step = _ROOM[dtype]
    for scale, shift in changed:
        require(least_step <= abs(scale) <= most_step and abs(shift / scale) <= most_levels)
    scales, shifts = zip(*changed, strict=True)
    return scales, shifts


def change_in_place(cell: Cell, view: Array, name: str, constant: float | Array, step: Callable[[Array], Any]) -> None:
    """`step` does it to real numbers. The view must show all of the cell."""
    content, seen = cell.content, cell.content_of(view)
    assert content is not None
    require(view.size == cell.buffer.size)
    scale, shift = computed(content, name, by_channel(seen, constant), content.dtype)
    cell.content = content.then(writing(cell.buffer, view, step), scale=scale, shift=shift)


def assign(cell: Cell, region: Array, numbers: Array) -> None:
    """Records that a view of the cell is overwritten by some numbers of its shape, which are the record's own."""
    content = cell.content
    assert content is not None
    first, extents, backwards, axes = window_of(content, cell.buffer, region)
    require(
        not backwards
        and axes.replace("1", "") == "".join(name for name in content.axes if name in axes and name != "1")
    )
    index = tuple(
        slice(None) if name == "1" else slice(first[name], first[name] + extents[name]) for name in content.axes
    )
    patch = index, numbers.reshape(cell.buffer[index].shape)

    def assign_again(whole: Array) -> Array:
        whole = whole.copy("K")
        whole[index] = patch[1]
        return whole

    cell.content = content._replace(trail=(*content.trail, assign_again), patches=(*content.patches, patch))


def writing(buffer: Array, view: Array, step: Callable[[Array], Any]) -> Callable[[Array], Array]:
    """The step of a trail that changes the same view of other numbers in place."""
    view_of = viewing(buffer, view)
    order = sorted(range(buffer.ndim), key=buffer.strides.__getitem__, reverse=True)

    def write_again(whole: Array) -> Array:
        own = whole.transpose(order).copy().transpose(np.argsort(order))
        step(view_of(own))
        return own

    return write_again
