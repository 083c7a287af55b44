"""The types of the arguments that go into Rust's `Spec` under their own names. Each says how its value is taken."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Annotated, Any, Literal

import numpy as np

from .. import _arguments as takes
from .._keypoints import Keypoints
from .._shapes import Shapes
from ..transforms._base import checked_fields

_CLASS = takes.whole(0, 2**32 - 1)


def _kept_classes(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [[_CLASS.convert(old), _CLASS.convert(new)] for old, new in value.items()]
    return [_CLASS.convert(old) for old in (sorted(value) if isinstance(value, Set) else takes.items_of(value))]


def _keypoints(value: Any) -> dict[str, Any]:
    return checked_fields(value if isinstance(value, Keypoints) else Keypoints(takes.COUNT.convert(value)))


_BYTE = takes.whole(0, 255)
_INT64 = takes.whole(-(2**63), 2**63 - 1)
_RGB = takes.list_of(_BYTE, "three levels", [3])


def _colour(value: Any) -> Any:
    if isinstance(value, str):
        return takes.TEXT.convert(value)
    return _RGB.convert(value) if np.ndim(value) else _BYTE.convert(value)


def _mask_colour(value: Any) -> Any:
    return _RGB.convert(value) if np.ndim(value) else takes.whole(0, 65535).convert(value)


def _mask_colours(value: Any) -> list[Any]:
    if not isinstance(value, Mapping):
        pairs = [(colour, place) for place, colour in enumerate(takes.items_of(value))]
    else:
        # Tables of colours are written both ways round.
        pairs = [(second, first) if np.ndim(second) else (first, second) for first, second in value.items()]
    return [[_mask_colour(colour), _INT64.convert(number)] for colour, number in pairs]


def _shapes(value: Any) -> Any:
    if not isinstance(value, Shapes):
        return [_PAIR.convert(shape) for shape in takes.items_of(value)]
    sides = {name: takes.whole(1).take(name, getattr(value, name)) for name in ("area", "step")}
    return sides | {"max_ratio": takes.NUMBER.take("max_ratio", value.max_ratio)}


_PAIR = takes.list_of(takes.whole(1), "a height and a width", [2])
_SHAPES = takes.Kind("a list of (height, width), or a recfeed.Shapes", _shapes)
_SIZE_COLUMNS = takes.list_of(takes.TEXT, "the names of the height and of the width", [2])
_COLOUR = takes.Kind("a level from 0 to 255, three of them, or a name such as 'white'", _colour)
_MASK_COLOURS = takes.Kind("a list of colours or values, or a dict of their classes", _mask_colours)
_PRESET = takes.choice("train", "val", "faces", "trivial", "deit", "dino", "adaface")
_LABELS = takes.choice("auto", "none", "class", "all", "first", "detection")
_KEYPOINTS = takes.Kind("a recfeed.Keypoints, or the number of points", _keypoints)
_KEPT_CLASSES = takes.Kind("a list of classes, or a dict of their new numbers", _kept_classes)

Flag = Annotated[bool, takes.FLAG]
FlagOrNone = Annotated[bool | None, takes.FLAG.or_none()]
Count = Annotated[int, takes.COUNT]
CountOrNone = Annotated[int | None, takes.COUNT.or_none()]
Positive = Annotated[int, takes.whole(1)]
PositiveOrNone = Annotated[int | None, takes.whole(1).or_none()]
Int64 = Annotated[int, _INT64]
TextOrNone = Annotated[str | None, takes.TEXT.or_none()]
NamesOrNone = Annotated[Sequence[str] | None, takes.NAMES.or_none()]
DType = Annotated[Any, takes.DTYPE]
Layout = Annotated[Literal["nchw", "nhwc"], takes.choice("nchw", "nhwc", chw="nchw", hwc="nhwc")]
Preset = Annotated[Literal["train", "val", "faces", "trivial", "deit", "dino", "adaface"] | None, _PRESET.or_none()]
Labels = Annotated[Literal["auto", "none", "class", "all", "first", "detection"], _LABELS]
MasksBy = Annotated[Literal["name", "position"], takes.choice("name", "position")]
KeypointsOrNone = Annotated[Keypoints | int | None, _KEYPOINTS.or_none()]
ColourOrNone = Annotated[int | Sequence[int] | str | None, _COLOUR.or_none()]
WhiteOrNone = Annotated[int | None, takes.whole(1, 65535).or_none()]
MaskColours = Annotated[Sequence[Any] | Mapping[Any, Any] | None, _MASK_COLOURS.or_none()]
ShapesOrNone = Annotated[Sequence[tuple[int, int]] | Shapes | None, _SHAPES.or_none()]
ShapeCrop = Annotated[Literal["center", "random"], takes.choice("center", "random", centre="center")]
SizeColumns = Annotated[tuple[str, str] | None, _SIZE_COLUMNS.or_none()]
KeptClasses = Annotated[Iterable[int] | Mapping[int, int] | None, _KEPT_CLASSES.or_none()]


def spec_of(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that have one of these types, checked. None leaves an option at its default."""
    spec = {}
    for name, annotation in inspect.get_annotations(function).items():
        for kind in getattr(annotation, "__metadata__", ()):
            spec[name] = kind.take(name, arguments[name])
    return {name: value for name, value in spec.items() if value is not None}
