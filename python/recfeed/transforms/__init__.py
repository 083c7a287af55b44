"""The steps of an `ImageLoader`, under the names that they have in Rust. docs/steps.md shows each one.

A size is a number for a square, or `(height, width)`. A range is `(least, most)`.
"""

from ._base import Filter, Transform
from ._base import Image as Image
from ._base import Kernel as Kernel
from ._base import Range as Range
from ._base import Size as Size
from ._colour import (
    AutoContrast,
    ColorJitter,
    Equalize,
    GaussianBlur,
    Grayscale,
    Hsl,
    Invert,
    PcaNoise,
    Posterize,
    Sharpness,
    Solarize,
)
from ._flow import Custom, OneOf, Sometimes
from ._geometry import (
    Affine,
    BoxCrop,
    CenterCrop,
    CenterSquare,
    Cover,
    Crop,
    CropInPlace,
    CropOrPad,
    Enlarge,
    Fit,
    FlipHorizontal,
    FlipVertical,
    LowResolution,
    Pad,
    PadSides,
    RandomAreaCrop,
    RandomBoxCrop,
    RandomCrop,
    RandomExpand,
    RandomResizedCrop,
    RandomSideCrop,
    Resize,
    ResizeKeepRatio,
    ResizeShort,
    Warp,
)
from ._numbers import Normalize, RandomErasing
from ._policies import AutoAugment, RandAugment, TimmAugment, TrivialAugmentWide

__all__ = [
    "Affine",
    "AutoAugment",
    "AutoContrast",
    "BoxCrop",
    "CenterCrop",
    "CenterSquare",
    "ColorJitter",
    "Cover",
    "Crop",
    "CropInPlace",
    "CropOrPad",
    "Custom",
    "Enlarge",
    "Equalize",
    "Filter",
    "Fit",
    "FlipHorizontal",
    "FlipVertical",
    "GaussianBlur",
    "Grayscale",
    "Hsl",
    "Invert",
    "LowResolution",
    "Normalize",
    "OneOf",
    "Pad",
    "PadSides",
    "PcaNoise",
    "Posterize",
    "RandAugment",
    "RandomAreaCrop",
    "RandomBoxCrop",
    "RandomCrop",
    "RandomErasing",
    "RandomExpand",
    "RandomResizedCrop",
    "RandomSideCrop",
    "Resize",
    "ResizeKeepRatio",
    "ResizeShort",
    "Sharpness",
    "Solarize",
    "Sometimes",
    "TimmAugment",
    "Transform",
    "TrivialAugmentWide",
    "Warp",
]
