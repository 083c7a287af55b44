"""The caller's half."""

import enum
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

from .._assignments import assigned_names, filled_names, functions_among, mentioned_names, names_tested_before
from ._plain import RECORDS, TooLarge, is_own_class, is_own_module, namespace_of, plain_pickle

_MOST_PARTS = 10_000
_MOST_DEPTH = 8


@dataclass
class Parts:
    """The plain parts of a module, a class, or a value that is not plain as a whole: pickles, or more parts."""

    attributes: dict[str, "bytes | Parts"] = field(default_factory=dict)
    items: dict[Any, "bytes | Parts"] = field(default_factory=dict)
    # If a worker has nothing in its place, it starts from an empty one of these.
    kind: type | None = None


class _Collector:
    def __init__(self) -> None:
        # With each value, which keeps its id from being used again.
        self._seen: dict[int, tuple[object, bytes | Parts | None]] = {}

    def attributes(self, namespace: Mapping[str, Any], home: str, code: Mapping[str, Any], depth: int) -> Parts:
        """`home` is the full name of the module or class, and `code` has the functions that assign its names."""
        parts, unsent = Parts(), {}
        for name, value in list(namespace.items()):
            if not isinstance(name, str) or name.startswith("__") or issubclass(type(value), ModuleType):
                continue
            is_code = issubclass(type(value), (type, FunctionType))
            if is_code and f"{value.__module__}.{value.__qualname__}" == f"{home}.{name}":
                # It is defined here, so a worker has it.
                if isinstance(value, type) and not issubclass(value, enum.Enum):
                    parts.attributes[name] = self.attributes(vars(value), f"{home}.{name}", vars(value), depth)
            elif not hasattr(type(value), "__get__") or isinstance(value, FunctionType):
                if (part := self._part(value, depth)) is not None:
                    parts.attributes[name] = part
                if not isinstance(part, bytes):
                    unsent[name] = value
        for name in _guards_of(unsent, code):
            parts.attributes.pop(name, None)
        return parts

    def _part(self, value: object, depth: int) -> bytes | Parts | None:
        if id(value) not in self._seen:
            # A value that holds itself ends here.
            self._seen[id(value)] = value, None
            self._seen[id(value)] = value, self._whole_or_parts(value, depth + 1)
        return self._seen[id(value)][1]

    def _whole_or_parts(self, value: Any, depth: int) -> bytes | Parts | None:
        try:
            return plain_pickle(value)
        except TooLarge:
            return None
        except Exception:
            kind = type(value)
        is_record = issubclass(kind, RECORDS)
        if depth > _MOST_DEPTH or not (is_record or is_own_class(kind)):
            return None
        parts = self.attributes(vars(value) if kind.__dictoffset__ else {}, "", vars(kind), depth)
        if issubclass(kind, dict) and len(value) <= _MOST_PARTS:
            items = {key: self._part(item, depth) for key, item in list(value.items()) if type(key) in (str, int)}
            parts.items = {key: part for key, part in items.items() if part is not None}
        parts.kind = kind if kind in RECORDS else None
        return parts


def _guards_of(unsent: dict[str, Any], code: Mapping[str, Any]) -> set[str]:
    """The names that tell the code that one of those is open or loaded. In a worker it is not."""
    functions = [one for one in functions_among(list(code.values())) if one.__name__ != "__init__"] if unsent else []
    containers = {name for name, value in unsent.items() if issubclass(type(value), (dict, list))}
    guards: set[str] = set()
    for opener in (one for one in functions if unsent.keys() & mentioned_names(one)):
        assigned = assigned_names(opener)
        if opened := (assigned & unsent.keys()) | (containers & filled_names(opener)):
            callers = (one for one in functions if one is opener or opener.__name__ in mentioned_names(one))
            guards |= assigned & set().union(*(names_tested_before(one, {*opened, opener.__name__}) for one in callers))
    return guards


def collected() -> dict[str, Parts]:
    """By the module's name."""
    collector = _Collector()
    modules = {name: namespace_of(module) for name, module in sorted(sys.modules.copy().items()) if is_own_module(name)}
    return {name: collector.attributes(namespace, name, namespace, 0) for name, namespace in modules.items()}
