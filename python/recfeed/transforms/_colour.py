"""Steps that change colours."""

from dataclasses import dataclass

from ._base import Transform


@dataclass(frozen=True)
class ColorJitter(Transform):
    brightness: float = 0
    contrast: float = 0
    saturation: float = 0


@dataclass(frozen=True)
class Hsl(Transform):
    hue: float = 0
    saturation: float = 0
    lightness: float = 0
    uniform: bool = True


@dataclass(frozen=True)
class PcaNoise(Transform):
    std: float
