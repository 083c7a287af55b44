"""The steps of an `ImageLoader`, under the names that they have in Rust. docs/images.md describes each one.

A size is a number for a square, or `(height, width)`. A range is `(least, most)`.
"""

from ._base import Filter, Transform
from ._base import Image as Image
from ._base import Kernel as Kernel
from ._base import Range as Range
from ._base import Size as Size
from ._colour import ColorJitter, Hsl, PcaNoise
from ._flow import Custom, Sometimes
from ._geometry import (
    Affine,
    BoxCrop,
    CenterCrop,
    CenterSquare,
    Crop,
    Enlarge,
    Fit,
    FlipHorizontal,
    FlipVertical,
    Pad,
    RandomAreaCrop,
    RandomBoxCrop,
    RandomCrop,
    RandomExpand,
    RandomResizedCrop,
    RandomSideCrop,
    Resize,
    ResizeShort,
)
from ._numbers import Normalize

__all__ = [
    "Affine",
    "BoxCrop",
    "CenterCrop",
    "CenterSquare",
    "ColorJitter",
    "Crop",
    "Custom",
    "Enlarge",
    "Filter",
    "Fit",
    "FlipHorizontal",
    "FlipVertical",
    "Hsl",
    "Normalize",
    "Pad",
    "PcaNoise",
    "RandomAreaCrop",
    "RandomBoxCrop",
    "RandomCrop",
    "RandomExpand",
    "RandomResizedCrop",
    "RandomSideCrop",
    "Resize",
    "ResizeShort",
    "Sometimes",
    "Transform",
]
