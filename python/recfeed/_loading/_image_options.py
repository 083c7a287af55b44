"""The types of the arguments that go into Rust's `Spec` under their own names. Each says how its value is taken."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Annotated, Any, Literal

from .. import _arguments as takes
from .._keypoints import Keypoints
from ..transforms._base import checked_fields

_CLASS = takes.whole(0, 2**32 - 1)


def _kept_classes(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [[_CLASS.convert(old), _CLASS.convert(new)] for old, new in value.items()]
    return [_CLASS.convert(old) for old in (sorted(value) if isinstance(value, Set) else takes.items_of(value))]


def _keypoints(value: Any) -> dict[str, Any]:
    return checked_fields(value if isinstance(value, Keypoints) else Keypoints(takes.COUNT.convert(value)))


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
Int64 = Annotated[int, takes.whole(-(2**63), 2**63 - 1)]
NamesOrNone = Annotated[Sequence[str] | None, takes.NAMES.or_none()]
DType = Annotated[Any, takes.DTYPE]
Layout = Annotated[Literal["nchw", "nhwc"], takes.choice("nchw", "nhwc", chw="nchw", hwc="nhwc")]
Preset = Annotated[Literal["train", "val", "faces", "trivial", "deit", "dino", "adaface"] | None, _PRESET.or_none()]
Labels = Annotated[Literal["auto", "none", "class", "all", "first", "detection"], _LABELS]
MasksBy = Annotated[Literal["name", "position"], takes.choice("name", "position")]
KeypointsOrNone = Annotated[Keypoints | int | None, _KEYPOINTS.or_none()]
KeptClasses = Annotated[Iterable[int] | Mapping[int, int] | None, _KEPT_CLASSES.or_none()]


def spec_of(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a function's arguments that have one of these types, checked. None leaves an option at its default."""
    spec = {}
    for name, annotation in inspect.get_annotations(function).items():
        for kind in getattr(annotation, "__metadata__", ()):
            spec[name] = kind.take(name, arguments[name])
    return {name: value for name, value in spec.items() if value is not None}
