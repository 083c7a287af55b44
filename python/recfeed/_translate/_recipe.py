"""Walks a recipe, and follows the scale of its values so that one `Normalize` can stand for all changes of it."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import transforms as T
from .._arguments import ArgumentError
from ..transforms._flow import STEPS
from ._common import Untranslatable, Values, is_altered, library_and_name, refusal, require
from ._timm import TIMM
from ._torchvision import AFTER_NORMALIZE, MAKE_TENSORS, V1, V2

_TABLES = {"v1": V1, "v2": V2, "timm": TIMM}


@dataclass
class Recipe:
    """Our steps, and what the library's would have given if that is not the loader's default."""

    steps: list[Any] = field(default_factory=list)
    dtype: str | None = None
    is_grey: bool = False


def translate(place: str, steps: object) -> Recipe:
    """Our own steps pass through. `place` is the argument, for messages."""
    in_order = list(_in_order(steps))
    walk = _Walk(place, _takes_pillow(in_order))
    for step in in_order:
        walk.add(step)
    return walk.finish()


def _takes_pillow(steps: list[Any]) -> bool | None:
    """`Normalize` fails on an image of Pillow's, so a recipe that has it and makes no tensor is given one."""
    names = {name for library, name in map(library_and_name, steps) if library}
    if names & MAKE_TENSORS:
        return True
    return False if "Normalize" in names else None


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping, set)) and not callable(value)


def _in_order(steps: Any) -> Iterator[Any]:
    """Lists within lists, and the libraries' forms of them, as one."""
    kind = type(steps)
    if is_altered(steps):
        yield steps
    elif library_and_name(steps) in [("v1", "Compose"), ("v2", "Compose")]:
        yield from _in_order(steps.transforms)
    elif _is_list(steps) or (kind.__module__.startswith("torch.nn.") and kind.__name__ in ("Sequential", "ModuleList")):
        for step in steps:
            yield from _in_order(step)
    else:
        yield steps


def leaves(step: Any) -> Iterator[Any]:
    if isinstance(step, (T.Sometimes, T.OneOf)):
        yield from leaves(step.transform if isinstance(step, T.Sometimes) else step.steps)
    elif isinstance(step, list):
        for inner in step:
            yield from leaves(inner)
    else:
        yield step


class _Walk:
    def __init__(self, place: str, takes_pillow: bool | None) -> None:
        self.place, self.values, self.recipe = place, Values(takes_pillow=takes_pillow), Recipe()
        # The step that has left one channel, and our steps before it.
        self.greying: tuple[Any, list[Any]] | None = None
        # From the first erasing on. They follow the one `Normalize`.
        self.late_steps: list[Any] = []

    def add(self, step: Any) -> None:
        before = dataclasses.replace(self.values)
        try:
            ours = self._native(step)
            if self.values.channels < before.channels:
                self.greying = step, self.recipe.steps + self.late_steps
            elif self.values.channels > before.channels:
                require(not self.late_steps, "it follows erasing of one channel")
                self.greying = None
            if self.values.std is not before.std:
                self.late_steps = [self._rescaled(late, before) for late in self.late_steps]
        except Untranslatable as why:
            raise refusal(self.place, step, str(why)) from None
        is_late = self.late_steps or any(isinstance(leaf, T.RandomErasing) for leaf in leaves(ours))
        if ours != []:
            (self.late_steps if is_late else self.recipe.steps).append(ours)

    def _native(self, step: Any) -> Any:
        library, name = library_and_name(step)
        if type(step) is T.Sometimes:
            return T.Sometimes(step.probability, self._nested("Sometimes: transform", step.transform))
        if type(step) is T.OneOf and _is_list(step.steps):
            return T.OneOf([self._nested("OneOf: steps", one) for one in step.steps], step.weights)
        if isinstance(step, T.Transform):
            return step
        if not callable(step):
            return STEPS.take(self.place, step)
        require(not is_altered(step), "a forward hook, or a method that was replaced, may do anything")
        if library in ("v1", "v2") and name == "RandomApply":
            return T.Sometimes(step.p, self._nested(name, step.transforms))
        if library in ("v1", "v2") and name == "RandomChoice":
            return T.OneOf([self._nested(name, one) for one in step.transforms], () if step.p is None else step.p)
        translator = _TABLES.get(library, {}).get(name)
        if translator is None:
            raise Untranslatable("no step of ours does the same, and a subclass or a function may do anything")
        require(not self.values.is_normalized or name in AFTER_NORMALIZE, "it follows Normalize")
        return translator(step, self.values)

    def _nested(self, within: str, steps: Any) -> list[Any]:
        ours = []
        for step in _in_order(steps):
            before = dataclasses.replace(self.values)
            try:
                ours.append(self._native(step if callable(step) else STEPS.take(within, step)))
                is_same = self.values.std is before.std and self.values.dtype == before.dtype
                require(is_same and self.values.channels == before.channels, "it changes the form of only some images")
            except Untranslatable as why:
                raise refusal(f"{self.place}: {within}", step, str(why)) from None
        return ours

    def _load_as_grey(self, step: Any, earlier: list[Any]) -> None:
        """Decoding to grey is the same, if only geometry has come before."""
        geometry = (
            T.Resize,
            T.ResizeShort,
            T.CropOrPad,
            T.RandomCrop,
            T.RandomResizedCrop,
            T.FlipHorizontal,
            T.FlipVertical,
        )
        for leaf in leaves(earlier):
            has_grey_fill = isinstance(leaf, (T.PadSides, T.Warp)) and np.ptp(leaf.fill) == 0
            if not (isinstance(leaf, geometry) or has_grey_fill):
                raise refusal(self.place, step, "it gives one channel, after steps that need three")
        self.recipe.is_grey = True

    def _rescaled(self, late: Any, before: Values) -> Any:
        if isinstance(late, (T.FlipHorizontal, T.FlipVertical)):
            return late
        require(
            isinstance(late, T.RandomErasing) and not isinstance(late.value, str), "it follows erasing that is random"
        )
        return dataclasses.replace(late, value=(before.level(late.value) - self.values.mean) / self.values.std)

    def finish(self) -> Recipe:
        recipe, values = self.recipe, self.values
        if self.greying:
            self._load_as_grey(*self.greying)
        if np.any(values.mean != 0) or np.any(values.std != 1):
            if any(isinstance(leaf, T.Normalize) for leaf in leaves(recipe.steps + self.late_steps)):
                raise ArgumentError(
                    f"{self.place} has recfeed's Normalize, which takes pixels, beside a step that scales them"
                )
            recipe.steps.append(T.Normalize(values.mean, values.std, white=255))
        recipe.steps += self.late_steps
        has_own_floats = any(isinstance(leaf, T.Normalize) for leaf in leaves(recipe.steps))
        if values.is_tensor and not (values.dtype == "uint8" and has_own_floats):
            recipe.dtype = values.dtype
        return recipe
