"""Albumentations' pixel work that does not end in one call of OpenCV's or NumPy's."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from albumentations import ColorJitter
from albumentations.augmentations.pixel import functional

from ..._recfeed import Op
from .. import _arithmetic as arithmetic
from .._array import LazyArray, content_of, new_array, overwrite
from .._fetch import Array, current
from .._picture import require
from .._wrapping import Library, Unstoppable, added_to
from ._opencv import image_in

Real = Callable[..., Any]

LIBRARY = Library()
_PIXEL = "albumentations.augmentations.pixel.functional"


@LIBRARY.wraps("albumentations.core.composition:Compose.__call__")
def _compose(real: Real, *arguments: Any, **data: Any) -> Any:
    return Unstoppable(_rendering_on_demand, real, arguments, data)


def _rendering_on_demand(real: Real, arguments: Any, data: Any) -> Any:
    """A transform that is not recorded gets its pixels natively."""
    fetch = current.fetch
    assert fetch is not None
    before, fetch.renders_on_demand = fetch.renders_on_demand, True
    try:
        return real(*arguments, **data)
    finally:
        fetch.renders_on_demand = before


@LIBRARY.wraps("albucore.functions:sz_lut")
def _look_up(real: Real, img: Any, lut: Any, inplace: bool = True) -> Any:
    if type(img) is not LazyArray:
        return NotImplemented
    content, table = content_of(img), lut.copy()
    require(content.dtype == "uint8" and table.dtype == np.uint8 and table.size == 256)
    content = content.then(
        lambda image: real(image, table, False), picture=content.picture.then(Op.table(table.tobytes()))
    )
    if not inplace or not img.flags.c_contiguous:
        return new_array(content)
    overwrite(img, content)
    return img


def _as_floats(img: Any, step: Callable[[Array], Array], mean: Any, factor: Any) -> Any:
    content = image_in(img)
    require(content.dtype == "uint8")
    for number in mean, factor:
        require(type(number) in (int, float) or number.dtype == np.float32)
    for name, number in ("sub", mean), ("mul", factor):
        scale, shift = arithmetic.computed(content, name, arithmetic.by_channel(content, number), "float32")
        content = content._replace(scale=scale, shift=shift)
    return new_array(content.then(step, dtype="float32"))


@LIBRARY.wraps("albucore.functions:normalize_lut")
def _normalize(real: Real, img: Any, mean: Any, denominator: Any) -> Any:
    if type(img) is not LazyArray:
        return NotImplemented
    mean, factor = (number.copy() if type(number) is np.ndarray else number for number in (mean, denominator))
    return _as_floats(img, lambda image: real(image, mean, factor), mean, factor)


@LIBRARY.wraps("albucore.functions:to_float_lut")
def _to_float(real: Real, img: Any, max_value: Any = None) -> Any:
    if type(img) is not LazyArray:
        return NotImplemented
    return _as_floats(img, lambda image: real(image, max_value), 0, 1 / (255 if max_value is None else max_value))


def _handle_colours(name: str, op_for: Callable[..., Op | None]) -> None:
    """`op_for` gives None where the function gives its image back."""

    @LIBRARY.wraps(f"{_PIXEL}:{name}")
    def change(real: Real, img: Any, *numbers: Any) -> Any:
        if type(img) is not LazyArray:
            return NotImplemented
        content = image_in(img)
        require(content.dtype == "uint8" and content.picture.channels == 3)
        require(all(isinstance(number, int | float) and abs(number) < 1000 for number in numbers))
        op = op_for(*numbers)
        return (
            img
            if op is None
            else new_array(content.then(lambda image: real(image, *numbers), picture=content.picture.then(op)))
        )


def _shift_hsv(hue: float, saturation: float, value: float) -> Op | None:
    return Op.hsv(math.floor(hue), int(saturation), int(value)) if hue or saturation or value else None


_handle_colours("shift_hsv", _shift_hsv)
_handle_colours("adjust_hue_torchvision", lambda turns: _shift_hsv(180 * turns, 0, 0))
_handle_colours("adjust_contrast_torchvision", lambda factor: None if factor == 1 else Op.named("contrast", factor))
_handle_colours(
    "adjust_saturation_torchvision", lambda factor: None if factor == 1 else Op.named("rounded saturation", factor)
)


def _jitter(real: Real, step: Any, *arguments: Any, **data: Any) -> Any:
    """A `ColorJitter` holds its four functions in a list, so that gets their wrappers for the time of a call."""
    own = step.transforms
    found = [getattr(functional, function.__name__, None) for function in own]
    wrappers = [new if getattr(new, "__wrapped__", None) is old else old for old, new in zip(own, found, strict=True)]

    def apply() -> Any:
        step.transforms = wrappers
        try:
            return real(step, *arguments, **data)
        finally:
            step.transforms = own

    return Unstoppable(apply)


LIBRARY.further_swaps = lambda: [
    added_to(ColorJitter, "apply_with_params", LIBRARY.wrapper(ColorJitter.apply_with_params, _jitter))
]
