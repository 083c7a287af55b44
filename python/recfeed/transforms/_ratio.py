"""`Resize(256)` before a crop means what it does in torchvision: the shorter side, with the ratio kept."""

import numbers
from typing import Any

from .._arguments import plain
from ._geometry import (
    CenterCrop,
    CenterSquare,
    CropOrPad,
    Fit,
    RandomAreaCrop,
    RandomCrop,
    RandomResizedCrop,
    RandomSideCrop,
    Resize,
    ResizeShort,
)

_CROPS = (CenterCrop, CenterSquare, CropOrPad, RandomAreaCrop, RandomCrop, RandomResizedCrop, RandomSideCrop)


def with_ratio_kept_before_crops(steps: list[Any]) -> list[Any]:
    """Where no crop follows, one number is a square, since nothing else would give all images one size."""
    result = list(steps)
    is_before_crop = False
    for place, step in reversed(list(enumerate(steps))):
        if is_before_crop and type(step) is Resize and isinstance(side := plain(step.size), numbers.Real):
            result[place] = ResizeShort(side, step.filter)  # type: ignore[arg-type]
        if isinstance(step, (*_CROPS, Resize, Fit)):
            is_before_crop = isinstance(step, _CROPS)
    return result
