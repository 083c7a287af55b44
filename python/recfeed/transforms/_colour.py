"""Steps that change colours."""

from dataclasses import dataclass
from typing import Annotated

from .. import _arguments as takes
from ._base import SIZE, FixedOrRange, LimitOrRange, SpreadOrRange, Transform


@dataclass(frozen=True)
class ColorJitter(Transform):
    """Changes brightness, contrast, saturation and hue at random, as torchvision's step of this name does.

    Each is a range, or one limit for both directions. A `hue` of 0.5 is half of the colour wheel.
    """

    brightness: SpreadOrRange = 0
    contrast: SpreadOrRange = 0
    saturation: SpreadOrRange = 0
    hue: LimitOrRange = 0

    def _data(self) -> object:
        ranges = self._fields()
        limits = {name: takes.plain(getattr(self, name)) for name in ("brightness", "contrast", "saturation")}
        if ranges["hue"] == [0, 0] and all(isinstance(limit, (int, float)) for limit in limits.values()):
            return {"color_jitter": limits}
        return {"jitter": ranges}


@dataclass(frozen=True)
class Hsl(Transform):
    """Shifts the `hue` by up to so many degrees, and the other two by up to so many levels of 255.

    With `uniform=False` the largest shifts are less likely, as in MXNet.
    """

    hue: float = 0
    saturation: float = 0
    lightness: float = 0
    uniform: bool = True


@dataclass(frozen=True)
class PcaNoise(Transform):
    """Adds one random colour to the whole image, as AlexNet does. `std` is the deviation of its weights."""

    std: float


@dataclass(frozen=True)
class Grayscale(Transform):
    """Gives all three colours the pixel's grey. For a batch with one channel, give the loader `channels=1`."""


@dataclass(frozen=True)
class Invert(Transform):
    """Replaces each level by 255 minus that level."""


@dataclass(frozen=True)
class AutoContrast(Transform):
    """Stretches each channel so that its levels run from 0 to 255."""


@dataclass(frozen=True)
class Equalize(Transform):
    """Spreads each channel so that all levels are about equally common."""


@dataclass(frozen=True)
class Solarize(Transform):
    """Inverts the levels from `threshold` on."""

    threshold: float = 128


@dataclass(frozen=True)
class Posterize(Transform):
    """Keeps the top `bits` of each level."""

    bits: Annotated[int, takes.whole(0, 8)] = 4


@dataclass(frozen=True)
class Sharpness(Transform):
    """Sharpens by a `factor` above 1, or smooths by one below. It may be a range."""

    factor: FixedOrRange = 2


@dataclass(frozen=True)
class GaussianBlur(Transform):
    """Blurs with a `sigma` that may be a range. With an odd `size` it blurs as torchvision, and otherwise as Pillow."""

    sigma: FixedOrRange = (0.1, 2)
    size: Annotated[int | tuple[int, int] | None, SIZE.or_none()] = None
