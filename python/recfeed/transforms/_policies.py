"""Policies that draw among operations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from .. import _arguments as takes
from .._arguments import Kind
from ._base import Fill, Kernel, Transform, Weights, snake_case


def _policy_step(value: Any) -> dict[str, Any]:
    name, probability, magnitude = takes.items_of(value)
    return {
        "operation": snake_case(takes.TEXT.convert(name)),
        "probability": takes.NUMBER.convert(probability),
        "magnitude": takes.NUMBER.convert(magnitude or 0),
    }


_SEQUENCE = takes.list_of(Kind("", _policy_step), "")
_TABLE = takes.list_of(_SEQUENCE, "a list of lists of (operation, probability, magnitude)").or_none()
Table = Annotated[Sequence[Sequence[tuple[str, float, float | None]]] | None, _TABLE]


@dataclass(frozen=True)
class TrivialAugmentWide(Transform):
    """Applies one random operation at a random strength, as torchvision's step of this name does."""

    bins: int = 31
    kernel: Kernel = "nearest"
    fill: Fill = 0


@dataclass(frozen=True)
class RandAugment(Transform):
    """Applies `count` random operations at one `magnitude`, as torchvision does. `TimmAugment` has timm's form."""

    count: int = 2
    magnitude: int = 9
    bins: int = 31
    kernel: Kernel = "nearest"
    fill: Fill = 0


@dataclass(frozen=True)
class AutoAugment(Transform):
    """Applies one of torchvision's learned sequences of operations. The default `choices` are those for ImageNet.

    Each choice is a list of `(operation, probability, magnitude)`.
    """

    choices: Table = None
    kernel: Kernel = "nearest"
    fill: Fill = 0

    def _fields(self) -> dict[str, Any]:
        return {name: value for name, value in super()._fields().items() if value is not None}


@dataclass(frozen=True)
class TimmAugment(Transform):
    """Applies timm's RandAugment, or its AutoAugment with `choices`. The default is `rand-m9-mstd0.5-inc1`."""

    count: int = 2
    magnitude: float = 9
    magnitude_std: Annotated[float | None, takes.NUMBER.or_none()] = 0.5
    magnitude_max: float = 10
    probability: float = 0.5
    choices: Table = None
    weights: Weights = ()
    kernel: Kernel = "random"
    fill: Fill = (124, 116, 104)
