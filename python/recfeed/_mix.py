from dataclasses import dataclass
from typing import Annotated, Literal

from . import _arguments as takes
from .transforms._base import RANGE


@dataclass(frozen=True)
class Mix:
    """Mixup, cutmix and label smoothing. The labels become float32 of shape (N, classes).

    `classes` is the loader's `num_classes` unless it is given. `mixup` and `cutmix` are the alphas of their beta
    distributions. docs/augmenting.md describes the rest.
    """

    classes: Annotated[int | None, takes.whole(1).or_none()] = None
    mixup: float = 0
    cutmix: float = 0
    smoothing: float = 0
    probability: float = 1
    cutmix_probability: float = 0.5
    cutmix_sides: Annotated[tuple[float, float] | None, RANGE.or_none()] = None
    mode: Annotated[Literal["previous", "batch", "pair", "elem"], takes.choice("previous", "batch", "pair", "elem")] = (
        "previous"
    )
    until_epoch: Annotated[int | None, takes.COUNT.or_none()] = None
