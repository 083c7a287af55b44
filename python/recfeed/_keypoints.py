from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from . import _arguments as takes


@dataclass(frozen=True)
class Keypoints:
    """Which of the values after each box are points, so that they follow the image.

    There are `count` points, from the value `start` on. Each has 2 `values`, x and y, or 3 with one that stays, such
    as its visibility. `mirrored` gives for each point the one that it is in a mirrored image, such as the right eye
    for the left.
    """

    count: int
    values: int = 2
    start: int = 0
    mirrored: Annotated[Sequence[int], takes.list_of(takes.COUNT, "a list of points, counted from 0")] = ()
