"""Steps that move pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from .. import _arguments as takes
from .._arguments import Kind
from ._base import (
    Counts,
    Fill,
    Filter,
    FilterOrKernel,
    FixedOrRange,
    Kernel,
    Level,
    LimitOrRange,
    Range,
    Size,
    Transform,
    checked_fields,
)


@dataclass(frozen=True)
class BoxCrop:
    """One way to draw a crop for `RandomBoxCrop`."""

    scale: Range = (0, 1)
    ratio: Range = (1, 1)
    overlap: Range = (0, 1)
    sample_coverage: Range = (0, 1)
    object_coverage: Range = (0, 1)
    trials: int = 25


def _way(value: Any) -> dict[str, Any]:
    takes.require(isinstance(value, BoxCrop))
    return checked_fields(value)


def _keep(value: Any) -> object:
    return takes.choice("center").convert(value) if isinstance(value, str) else {"overlap": takes.NUMBER.convert(value)}


_WAYS = takes.one_or_list_of(Kind("", _way), "a list of BoxCrop")
_KEEP = Kind("'center', or a share from 0 to 1", _keep)


@dataclass(frozen=True)
class Resize(Transform):
    """Stretches to a size. Before a crop, one number is the shorter side, and the ratio is kept, as in torchvision."""

    size: Size
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class ResizeShort(Transform):
    side: int
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Enlarge(Transform):
    size: Size
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Fit(Transform):
    size: Size
    enlarge: bool = True
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Cover(Transform):
    size: Size
    random: bool = False
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Crop(Transform):
    left: int
    top: int
    size: Size


@dataclass(frozen=True)
class CenterCrop(Transform):
    size: Size


@dataclass(frozen=True)
class CenterSquare(Transform):
    pass


@dataclass(frozen=True)
class RandomCrop(Transform):
    size: Size


@dataclass(frozen=True)
class RandomResizedCrop(Transform):
    size: Size
    area: Range = (0.08, 1)
    ratio: Range = (3 / 4, 4 / 3)
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class RandomAreaCrop(RandomResizedCrop):
    pass


@dataclass(frozen=True)
class RandomSideCrop(Transform):
    sides: Counts
    centered: bool = False


@dataclass(frozen=True)
class RandomBoxCrop(Transform):
    """`keep` is "center", or the share of a box that must be inside."""

    ways: Annotated[Sequence[BoxCrop], _WAYS] = (BoxCrop(),)
    keep: Annotated[Literal["center"] | float, _KEEP] = "center"


@dataclass(frozen=True)
class Pad(Transform):
    width: int
    fill: Level = 0


@dataclass(frozen=True)
class RandomExpand(Transform):
    max_scale: float
    fill: Level = 0


@dataclass(frozen=True)
class Affine(Transform):
    """The angle is drawn from the range `angles`, or is `one_of` a list."""

    angles: Range = (0, 0)
    shear: float = 0
    scale: Range = (1, 1)
    ratio: Range = (1, 1)
    sides: Range = (0, 1e10)
    fill: Level = 0
    kernel: Kernel = "bilinear"
    off_center: bool = False
    one_of: Annotated[Sequence[float] | None, takes.list_of(takes.NUMBER, "a list of angles").or_none()] = None

    def _fields(self) -> dict[str, Any]:
        fields = super()._fields()
        one_of = fields.pop("one_of")
        return fields | {"angles": {"between": fields["angles"]} if one_of is None else {"one_of": one_of}}


@dataclass(frozen=True)
class FlipHorizontal(Transform):
    probability: float = 0.5


@dataclass(frozen=True)
class FlipVertical(Transform):
    probability: float = 0.5


PadMode = Annotated[
    Literal["constant", "edge", "reflect", "symmetric"], takes.choice("constant", "edge", "reflect", "symmetric")
]


@dataclass(frozen=True)
class PadSides(Transform):
    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0
    fill: Fill = 0
    mode: PadMode = "constant"


@dataclass(frozen=True)
class CropOrPad(Transform):
    """torchvision's centre crop, or its `random` one. An image that is too small is padded first."""

    size: Size
    random: bool = False
    fill: Fill = 0
    mode: PadMode = "constant"


@dataclass(frozen=True)
class ResizeKeepRatio(Transform):
    """timm's. With `longest` at 0 the result just covers `size`, and at 1 it just fits."""

    size: Size
    longest: float = 0
    scale_probability: float = 0
    scale: Range = (1, 1)
    scale_is_area: bool = False
    ratio_probability: float = 0
    ratio: Range = (1, 1)
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Warp(Transform):
    """Keeps the size. Angles are degrees and translations shares of a side. A number is a limit to both sides."""

    rotate: LimitOrRange = 0
    shear_x: LimitOrRange = 0
    shear_y: LimitOrRange = 0
    translate_x: LimitOrRange = 0
    translate_y: LimitOrRange = 0
    scale: FixedOrRange = 1
    kernel: Kernel = "bilinear"
    fill: Fill = 0


@dataclass(frozen=True)
class CropInPlace(Transform):
    """Keeps the rectangle of a random-resized-crop where it is, on black."""

    area: Range = (0.2, 1.0)
    ratio: Range = (3 / 4, 4 / 3)


@dataclass(frozen=True)
class LowResolution(Transform):
    """Shrinks to a share of each side, and enlarges again."""

    scale: FixedOrRange = (0.2, 1.0)
    filter: FilterOrKernel = Filter("random", antialias=False)
