"""Steps that hold other steps, or the user's own code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from .. import _arguments as takes
from ._base import STEP, Image, Lend, NativeStep, Transform, as_image


@dataclass(frozen=True)
class Sometimes(Transform):
    probability: float
    transform: Annotated[Transform, STEP]

    def _fields(self) -> dict[str, Any]:
        fields = super()._fields()
        return fields | {"transform": fields["transform"]._data()}


@dataclass(frozen=True)
class Custom(Transform):
    """Your own function of an image and the sample's generator. It holds the GIL, so threads gain little on it."""

    function: Annotated[Callable[[Image, np.random.Generator], Image], takes.FUNCTION]

    def _data(self) -> object:
        raise TypeError("Custom cannot stand inside another transform")

    def _native(self, lend: Lend) -> NativeStep:
        function = self._fields()["function"]
        return lend(lambda image, seed: as_image(function(image, np.random.default_rng(seed))))
