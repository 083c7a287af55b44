"""Steps that hold other steps, or the user's own code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np

from .. import _arguments as takes
from .._arguments import Kind
from ._base import Image, Lend, NativeStep, Transform, UsersStep, Weights, as_image, keep


class _Sequence(NamedTuple):
    steps: list[NativeStep]


class _Sometimes(NamedTuple):
    probability: float
    steps: list[NativeStep]


class _OneOf(NamedTuple):
    weights: list[float]
    steps: list[NativeStep]


def _step_or_steps(value: Any) -> Any:
    return value if isinstance(value, Transform) else [_step_or_steps(step) for step in takes.items_of(value)]


STEPS = Kind("a step of recfeed.transforms or a list of them; a function goes into Custom", _step_or_steps)


def native_steps(steps: Any, lend: Lend = keep) -> list[NativeStep]:
    """Of what `STEPS` has converted."""
    if isinstance(steps, Transform):
        return [steps._step(lend)]
    return [step._step(lend) if isinstance(step, Transform) else _Sequence(native_steps(step, lend)) for step in steps]


@dataclass(frozen=True)
class Sometimes(Transform):
    """Does a step, or a list of them, to this share of the images."""

    probability: float
    transform: Annotated[Transform | Sequence[Transform], STEPS]

    def _native(self, lend: Lend) -> NativeStep:
        fields = self._fields()
        return _Sometimes(fields["probability"], native_steps(fields["transform"], lend))


@dataclass(frozen=True)
class OneOf(Transform):
    """Does one of the `steps`, each of which may be a list. Without `weights` they are equally likely."""

    steps: Annotated[Sequence[Transform | Sequence[Transform]], STEPS]
    weights: Weights = ()

    def _native(self, lend: Lend) -> NativeStep:
        fields = self._fields()
        return _OneOf(fields["weights"], native_steps(fields["steps"], lend))


@dataclass(frozen=True)
class Custom(Transform):
    """Your own function of an image and the sample's generator. It holds the GIL, so threads gain little on it.

    The loader cannot move masks or boxes as your function moves pixels. If it moves none, say `moves_pixels=False`.
    """

    function: Annotated[Callable[[Image, np.random.Generator], Image], takes.FUNCTION]
    moves_pixels: bool = True

    def _native(self, lend: Lend) -> NativeStep:
        fields = self._fields()
        function = fields["function"]
        edit = lend(lambda image, seed: as_image(function(image, np.random.default_rng(seed))))
        return UsersStep(edit, fields["moves_pixels"])
