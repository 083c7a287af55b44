"""What all steps share: the types of their arguments, and the way to Rust."""

import functools
import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_type_hints

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _arguments as takes
from .. import _recfeed
from .._arguments import ArgumentError, Kind, to_json

Image = NDArray[np.uint8]
# A step as JSON, a named tuple of steps, or a `UsersStep`.
NativeStep = Any
# Keeps a function alive, and gives what Rust may hold of it.
Lend = Callable[[Any], Any]

_SIDES = takes.one_or_list_of(takes.COUNT, "a whole number, or (height, width)", (1, 2))


def _size(value: Any) -> dict[str, int]:
    sides = _SIDES.convert(value)
    return {"width": sides[-1], "height": sides[0]}


SIZE = Kind(_SIDES.description, _size)
RANGE = takes.list_of(takes.NUMBER, "two numbers, (least, most)", (2,))
KERNEL = takes.choice(
    *("nearest", "bilinear", "cubic", "area", "lanczos", "auto", "random"),
    linear="bilinear",
    bicubic="cubic",
    box="area",
    nearest_exact="nearest",
)

_SPREAD = takes.one_or_list_of(takes.NUMBER, "a number, or (least, most)", (1, 2))
_FILL = takes.one_or_list_of(
    takes.whole(0, 255), "a level from 0 to 255, or one for each of red, green and blue", (1, 3)
)


def _range_or(of_one: Callable[[float], list[float]]) -> Kind:
    """A range, or a number that stands for one."""

    def convert(value: Any) -> list[float]:
        numbers: list[float] = _SPREAD.convert(value)
        return numbers if len(numbers) == 2 else of_one(numbers[0])

    return Kind(_SPREAD.description, convert)


# A number is that very value.
FixedOrRange = Annotated[float | tuple[float, float], _range_or(lambda number: [number, number])]
# A number is the range from minus itself to itself.
LimitOrRange = Annotated[float | tuple[float, float], _range_or(lambda limit: [-limit, limit])]
# A number is the range of factors within so much of 1.
SpreadOrRange = Annotated[float | tuple[float, float], _range_or(lambda limit: [max(1 - limit, 0), 1 + limit])]
Fill = Annotated[int | tuple[int, int, int], Kind(_FILL.description, lambda value: (_FILL.convert(value) * 3)[:3])]
Counts = Annotated[tuple[int, int], takes.list_of(takes.COUNT, "two whole numbers, (least, most)", (2,))]
Weights = Annotated[Sequence[float], takes.list_of(takes.NUMBER, "a list of numbers")]
Size = Annotated[int | tuple[int, int], SIZE]
Range = Annotated[tuple[float, float], RANGE]
Level = Annotated[int, takes.whole(0, 255)]
Kernel = Annotated[Literal["nearest", "bilinear", "cubic", "area", "lanczos", "auto", "random"], KERNEL]

_PLAIN_KINDS = {bool: takes.FLAG, int: takes.COUNT, float: takes.NUMBER}


def our_class(kind: type) -> type:
    """The class itself, or the one of this package that a user's class comes from."""
    return next(base for base in kind.__mro__ if base.__module__.startswith("recfeed."))


@functools.cache
def _kinds(ours: type) -> dict[str, Kind]:
    assert is_dataclass(ours)
    hints = get_type_hints(ours, include_extras=True)
    return {one.name: _PLAIN_KINDS.get(hints[one.name]) or hints[one.name].__metadata__[-1] for one in fields(ours)}


def checked_fields(options: object) -> dict[str, Any]:
    """The fields of a data class, each converted by the `Kind` in its annotation."""
    kinds, owner = _kinds(our_class(type(options))), type(options).__name__
    return {name: kind.take(f"{owner}: {name}", getattr(options, name)) for name, kind in kinds.items()}


@dataclass(frozen=True)
class Filter:
    """How a resize finds its pixels. Wherever a step takes a `filter`, the name of a kernel will do too.

    `kernel` is "nearest", "bilinear", "cubic", "area" or "lanczos". "auto" chooses by the sizes, and "random" draws
    one. With `antialias` the kernels are Pillow's, and without it they are those of OpenCV and MXNet.
    """

    kernel: Kernel = "bilinear"
    antialias: bool = True


def _filter(value: Any) -> dict[str, Any]:
    return checked_fields(value if isinstance(value, Filter) else Filter(KERNEL.convert(value)))


FilterOrKernel = Annotated[Filter | Kernel, Kind(f"a Filter, or {KERNEL.description}", _filter)]


def as_image(image: ArrayLike) -> Image:
    array = np.asarray(image)
    if array.dtype != np.uint8 or array.ndim not in (2, 3):
        raise ValueError(f"an image is uint8 of shape (height, width, channels), not {array.dtype} of {array.shape}")
    return np.atleast_3d(array)


class UsersStep(NamedTuple):
    edit: Callable[[Image, int], Image]
    moves_pixels: bool


def keep(function: Any) -> Any:
    """The `Lend` of a call that ends before its steps do."""
    return function


@dataclass(frozen=True)
class Transform:
    """The base of all steps. Call a step on an array of shape (height, width, channels) to try it out.

    A subclass runs natively, unless it has a `__call__` of its own. That then runs as a `Custom` does, and the subclass
    may set `moves_pixels` in the same way.
    """

    def _fields(self) -> dict[str, Any]:
        return checked_fields(self)

    def _data(self) -> object:
        ours = our_class(type(self))
        if ours is Transform:
            raise ArgumentError(f"{type(self).__name__} does nothing: give it a __call__, or use Custom")
        name = snake_case(ours.__name__)
        return {name: self._fields()} if _kinds(ours) else name

    def _native(self, lend: Lend) -> NativeStep:
        return to_json(self._data())

    def _step(self, lend: Lend = keep) -> NativeStep:
        if type(self).__call__ is Transform.__call__:
            return self._native(lend)
        moves_pixels = takes.FLAG.take("moves_pixels", getattr(self, "moves_pixels", True))
        if "seed" in inspect.signature(self).parameters:
            return UsersStep(lend(lambda image, seed: as_image(self(image, seed=seed))), moves_pixels)
        return UsersStep(lend(lambda image, _: as_image(self(image))), moves_pixels)

    def __call__(self, image: Image, seed: int | None = None) -> Image:
        """With no `seed`, one is drawn from NumPy's global generator."""
        seed = int(np.random.randint(2**31)) if seed is None else takes.COUNT.take("seed", seed)
        return _recfeed.transform(as_image(image), [self._native(keep)], seed)


def snake_case(name: str) -> str:
    return re.sub("(?<=.)(?=[A-Z])", "_", name).lower()
