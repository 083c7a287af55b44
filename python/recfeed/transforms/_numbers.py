"""Steps that make or change the numbers of a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _arguments as takes
from .._arguments import Kind
from ._base import SIZE, Counts, Range, Transform

_PER_CHANNEL = takes.one_or_list_of(takes.NUMBER, "a number, or one for each of 3 or 4 channels", (1, 3, 4))
PerChannel = Annotated[float | Sequence[float], _PER_CHANNEL]


def four(values: list[float], alpha: float) -> list[float]:
    return [*values, alpha] if len(values) == 3 else values * (4 // len(values))


def _mean_image(value: Any) -> dict[str, Any]:
    planes = np.asarray(value, np.float32)
    takes.require(planes.ndim >= 2 and bool(np.isfinite(planes).all()))
    return {"size": SIZE.convert(planes.shape[-2:]), "values": planes.ravel()}


_MEAN_IMAGE = Kind("finite numbers of shape (channels, height, width)", _mean_image).or_none()


@dataclass(frozen=True)
class Normalize(Transform):
    """Turns levels into the numbers of the batch: `(level - mean) / std * scale`. Only flips and erasing may follow.

    `mean` and `std` are levels from 0 to 255. If you give values that all lie from 0 to 1, they are taken as
    torchvision's, for pixels that are divided by 255. `white=255` or `white=1` says which you mean. A bare
    `Normalize()` leaves the levels as they are, and `Normalize.imagenet()` has the usual values.

    `mean_image` is a mean for each pixel, of shape (channels, height, width). `contrast` and `illumination` are the
    limits of MXNet's random factor and shift.
    """

    mean: PerChannel = 0
    std: PerChannel = 1
    scale: float = 1
    contrast: float = 0
    illumination: float = 0
    mean_image: Annotated[ArrayLike | None, _MEAN_IMAGE] = None
    white: Annotated[float | None, takes.NUMBER.or_none()] = None

    @staticmethod
    def imagenet() -> "Normalize":
        """The usual statistics of ImageNet."""
        return Normalize((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))

    def _fields(self) -> dict[str, Any]:
        fields = super()._fields()
        return fields | {"mean": four(fields["mean"], 0), "std": four(fields["std"], 255)}


def _erased(value: Any) -> object:
    if isinstance(value, str):
        return takes.choice("noise", "random_color", random="noise").convert(value)
    return {"value": four(_PER_CHANNEL.convert(value), 0)}


_ERASED = Kind(f"{_PER_CHANNEL.description}; 'noise'; or 'random_color'", _erased)


@dataclass(frozen=True)
class RandomErasing(Transform):
    """Overwrites `count` random rectangles. Put it after `Normalize`, since `value` is a normalised number.

    `value` may also be "noise" or "random_color".
    """

    probability: float = 0.5
    area: Range = (0.02, 0.33)
    ratio: Range = (0.3, 3.3)
    value: Annotated[float | Sequence[float] | Literal["noise", "random_color"], _ERASED] = 0
    count: Counts = (1, 1)
