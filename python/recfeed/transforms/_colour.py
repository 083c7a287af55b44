"""Steps that change colours."""

from dataclasses import dataclass
from typing import Annotated

from .. import _arguments as takes
from ._base import SIZE, FixedOrRange, LimitOrRange, SpreadOrRange, Transform


@dataclass(frozen=True)
class ColorJitter(Transform):
    """Each is a limit or a range, and `hue` is in turns. With a hue or a range, it is Rust's `Jitter`."""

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
    hue: float = 0
    saturation: float = 0
    lightness: float = 0
    uniform: bool = True


@dataclass(frozen=True)
class PcaNoise(Transform):
    std: float


@dataclass(frozen=True)
class Grayscale(Transform):
    """All three colours become the pixel's grey."""


@dataclass(frozen=True)
class Invert(Transform):
    pass


@dataclass(frozen=True)
class AutoContrast(Transform):
    pass


@dataclass(frozen=True)
class Equalize(Transform):
    pass


@dataclass(frozen=True)
class Solarize(Transform):
    threshold: float = 128


@dataclass(frozen=True)
class Posterize(Transform):
    bits: Annotated[int, takes.whole(0, 8)] = 4


@dataclass(frozen=True)
class Sharpness(Transform):
    factor: FixedOrRange = 2


@dataclass(frozen=True)
class GaussianBlur(Transform):
    """With an odd `size` it is torchvision's, and without one Pillow's."""

    sigma: FixedOrRange = (0.1, 2)
    size: Annotated[int | tuple[int, int] | None, SIZE.or_none()] = None
