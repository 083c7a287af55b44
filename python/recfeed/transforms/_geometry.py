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
    """One way to draw a crop for `RandomBoxCrop`, which is tried up to `trials` times.

    `scale` is the crop's share of the sides. The other three ranges bound its intersection with some box, as a share of
    their union, of the crop and of the box.
    """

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
    """Scales the shorter side to `side`, and the longer one in proportion, as torchvision's `Resize(side)` does."""

    side: int
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Enlarge(Transform):
    """Scales an image up in proportion if it is too small for a crop of `size`. It leaves larger images alone."""

    size: Size
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Fit(Transform):
    """Scales an image in proportion to fit into `size`, and puts it top left on black.

    With `enlarge=False` it only shrinks.
    """

    size: Size
    enlarge: bool = True
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Cover(Transform):
    """Scales an image in proportion until it covers `size`, and cuts that out in the middle or at a `random` place."""

    size: Size
    random: bool = False
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class Crop(Transform):
    """Cuts out a fixed rectangle. An image that it does not fit into is a bad sample."""

    left: int
    top: int
    size: Size


@dataclass(frozen=True)
class CenterCrop(Transform):
    """Cuts out the middle. An odd margin leaves its extra pixel at the right and at the bottom."""

    size: Size


@dataclass(frozen=True)
class CenterSquare(Transform):
    """Cuts out the largest square in the middle."""


@dataclass(frozen=True)
class RandomCrop(Transform):
    """Cuts out `size` at a random place. An image that is too small is a bad sample."""

    size: Size


@dataclass(frozen=True)
class RandomResizedCrop(Transform):
    """Cuts out a random share of the `area` with a random `ratio` of width to height, and stretches it to `size`.

    It draws as torchvision's step of this name does, where `area` is called `scale`.
    """

    size: Size
    area: Range = (0.08, 1)
    ratio: Range = (3 / 4, 4 / 3)
    filter: FilterOrKernel = Filter()


@dataclass(frozen=True)
class RandomAreaCrop(RandomResizedCrop):
    """MXNet's form of `RandomResizedCrop`. The `ratio` is drawn uniformly, and is inverted half of the time."""


@dataclass(frozen=True)
class RandomSideCrop(Transform):
    """Cuts out a square whose side is drawn from `sides`, at a random place unless it is `centered`."""

    sides: Counts
    centered: bool = False


@dataclass(frozen=True)
class RandomBoxCrop(Transform):
    """Cuts out a random part that suits the image's boxes, as SSD does. It tries the `ways` in random order.

    With `keep="center"` a box stays if its centre is inside. A number is the share of a box that must be inside.
    """

    ways: Annotated[Sequence[BoxCrop], _WAYS] = (BoxCrop(),)
    keep: Annotated[Literal["center"] | float, _KEEP] = "center"


@dataclass(frozen=True)
class Pad(Transform):
    """Adds a border of `width` pixels on all four sides, in the grey level `fill`."""

    width: int
    fill: Level = 0


@dataclass(frozen=True)
class RandomExpand(Transform):
    """Puts the image at a random place on a canvas that is up to `max_scale` times as wide and as high."""

    max_scale: float
    fill: Level = 0


@dataclass(frozen=True)
class Affine(Transform):
    """Rotates, shears, scales and stretches as MXNet does. The size of the result follows `scale`, within `sides`.

    The angle is drawn from the range `angles`, in degrees, or is `one_of` a list.
    """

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
    """Swaps left and right."""

    probability: float = 0.5


@dataclass(frozen=True)
class FlipVertical(Transform):
    """Swaps top and bottom."""

    probability: float = 0.5


PadMode = Annotated[
    Literal["constant", "edge", "reflect", "symmetric"], takes.choice("constant", "edge", "reflect", "symmetric")
]


@dataclass(frozen=True)
class PadSides(Transform):
    """Adds a border to each side, as torchvision's `Pad`. `mode` is "constant", "edge", "reflect" or "symmetric"."""

    left: int = 0
    top: int = 0
    right: int = 0
    bottom: int = 0
    fill: Fill = 0
    mode: PadMode = "constant"


@dataclass(frozen=True)
class CropOrPad(Transform):
    """Cuts out the middle as torchvision does, or a `random` part. An image that is too small is padded first."""

    size: Size
    random: bool = False
    fill: Fill = 0
    mode: PadMode = "constant"


@dataclass(frozen=True)
class ResizeKeepRatio(Transform):
    """Scales in proportion as timm does. With `longest` at 0 the result just covers `size`, and at 1 it just fits.

    With their probabilities, it also multiplies the size by a random `scale`, and stretches by a random `ratio`.
    """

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
    """Rotates, shears, translates and scales at the same size, as torchvision's `RandomAffine`.

    Angles are in degrees, and translations are shares of a side. Each is a range, or one limit for both directions.
    """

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
    """Keeps a random rectangle where it is, and blackens the rest. It is drawn as in `RandomResizedCrop`."""

    area: Range = (0.2, 1.0)
    ratio: Range = (3 / 4, 4 / 3)


@dataclass(frozen=True)
class LowResolution(Transform):
    """Shrinks the image to a random share of its sides, and enlarges it again."""

    scale: FixedOrRange = (0.2, 1.0)
    filter: FilterOrKernel = Filter("random", antialias=False)
