"""What the tables of both libraries share."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arguments import ArgumentError
from ..transforms import Filter
from ..transforms._base import KERNEL


class Untranslatable(Exception):
    """Its text says what about a known step has no native form."""


def require(holds: object, what: str) -> None:
    if not holds:
        raise Untranslatable(what)


def library_and_name(step: object) -> tuple[str, str]:
    """A subclass has another module or name, and may do anything."""
    module = type(step).__module__
    for library, prefix in [
        ("v2", "torchvision.transforms.v2."),
        ("v1", "torchvision.transforms."),
        ("timm", "timm.data."),
    ]:
        if module.startswith(prefix):
            return library, type(step).__qualname__
    return "", type(step).__qualname__


def is_altered(step: object) -> bool:
    """Whether hooks, or methods that were replaced on the object, make it do more than its class says."""
    attributes = getattr(step, "__dict__", {})
    if "_forward_hooks" not in attributes:
        return False
    modules = sys.modules["torch.nn.modules.module"]
    hooks = [attributes["_forward_hooks"], attributes["_forward_pre_hooks"]]
    hooks += [modules._global_forward_hooks, modules._global_forward_pre_hooks]
    return any(hooks) or any(callable(getattr(type(step), name, None)) for name in attributes)


def refusal(place: str, step: object, why: str) -> ArgumentError:
    name = getattr(step, "__qualname__", None) or f"{type(step).__module__}.{type(step).__qualname__}"
    advice = "wrap it in recfeed.transforms.Custom, as a function of a uint8 array"
    return ArgumentError(f"{place} has {name}, which cannot run natively: {why}; {advice}")


@dataclass
class Values:
    """What the library's steps would hold at some point of a recipe: `(pixel - mean) / std`, in some form."""

    is_tensor: bool = False
    dtype: str = "uint8"
    mean: Any = 0.0
    std: Any = 1.0
    is_normalized: bool = False
    channels: int = 3
    # Until `is_tensor`, whether the recipe was written for images of Pillow's or for tensors. None if it does not tell.
    takes_pillow: bool | None = None

    def level(self, value: Any) -> Any:
        """The pixel that has a value."""
        return np.asarray(value, float) * self.std + self.mean

    def fill(self, value: Any) -> Any:
        require(not isinstance(value, dict), "its fill depends on the type of the input")
        levels = np.rint(self.level(0 if value is None else value))
        require(levels.size in (1, 3) and (levels >= 0).all() and (levels <= 255).all(), f"its fill is {value}")
        return tuple(levels.ravel().tolist())

    def filter(self, interpolation: Any, antialias: Any = True) -> Filter:
        name = kernel(interpolation)
        if name == "nearest":
            # On tensors, the plain nearest is OpenCV's.
            return Filter(name, not self.is_tensor or "exact" in _name_of(interpolation))
        return Filter(name, not self.is_tensor or bool(antialias))


def _name_of(interpolation: Any) -> str:
    pillows = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic", 4: "box"}
    name = pillows.get(interpolation) or getattr(interpolation, "name", interpolation)
    return str(name).lower().replace("-", "_")


def kernel(interpolation: Any) -> Any:
    try:
        return KERNEL.convert(_name_of(interpolation))
    except ValueError:
        raise Untranslatable(f"its interpolation is {interpolation}") from None


# From one of the library's steps to ours: a step, or a list of them. It may change the values.
Translator = Callable[[Any, Values], Any]


def to_tensor(step: Any, values: Values) -> Any:
    values.is_tensor = True
    return []


_FLOATS = ("float32", "float16", "bfloat16")


def _name_of_dtype(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def to_dtype(dtype: Any, scales: bool, values: Values) -> Any:
    name = _name_of_dtype(dtype)
    require(name in _FLOATS or name == values.dtype, f"it converts {values.dtype} to {dtype}")
    if scales and values.dtype == "uint8" != name:
        values.std = 255.0
    values.dtype = name
    return []


def to_floats(step: Any, values: Values) -> Any:
    """`ToTensor`, which leaves a tensor as it is."""
    if not values.is_tensor:
        default = sys.modules["torch"].get_default_dtype()
        require(_name_of_dtype(default) in _FLOATS, f"it gives PyTorch's default dtype, which is {default}")
        to_dtype(default, True, values)
    return to_tensor(step, values)
