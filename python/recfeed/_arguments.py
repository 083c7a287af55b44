"""Takes an argument as the user plainly means it, or says what it got and what it takes."""

import json
import math
import numbers
import operator
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


class ArgumentError(TypeError, ValueError):
    """A wrong type and a wrong value are hard to tell apart, so it is both."""


@dataclass(frozen=True)
class Kind:
    """What an argument takes. `convert` gives a plain value, or raises `TypeError` or `ValueError`."""

    description: str
    convert: Callable[[Any], Any]

    def take(self, name: str, value: object) -> Any:
        try:
            return self.convert(value)
        except ArgumentError:
            raise
        except (TypeError, ValueError, OverflowError):
            raise ArgumentError(f"{name} is {reprlib.repr(value)}, but must be {self.description}") from None

    def or_none(self) -> "Kind":
        return Kind(f"{self.description}, or None", lambda value: None if value is None else self.convert(value))


def require(holds: bool) -> None:
    if not holds:
        raise ValueError


def to_json(value: object) -> str:
    """NumPy's numbers and arrays count as Python's."""
    return json.dumps(value, default=lambda number: number.tolist(), allow_nan=False)


def plain(value: Any) -> Any:
    """The numbers and arrays of NumPy and PyTorch as Python's."""
    return value.tolist() if hasattr(value, "tolist") else value


def _real(value: Any) -> Any:
    value = plain(value)
    require(isinstance(value, numbers.Real) and not isinstance(value, bool))
    return value


def _number(value: Any) -> float:
    number = float(_real(value))
    require(math.isfinite(number))
    return number


def _flag(value: Any) -> bool:
    require(plain(value) in (0, 1))
    return bool(value)


def _seconds(value: Any) -> float | None:
    seconds = float(_real(value))
    require(seconds > 0)
    # Past a thousand years, nothing tells it from no limit.
    return seconds if seconds < 3e10 else None


def _text(value: Any) -> str:
    require(isinstance(value, str))
    return str(value.encode().decode())


def _function(value: Any) -> Any:
    require(callable(value))
    return value


def _bytes(value: Any) -> bytes:
    if type(value) is bytes:
        return value
    # `bytes` would take a number for that many zeros.
    require(not isinstance(value, numbers.Number) and getattr(value, "ndim", 1) > 0)
    try:
        operator.index(value)
    except TypeError:
        return bytes(value)
    # Such as a tensor of one element, or an integer type of another library.
    raise ValueError


def whole(least: int = 0, most: int = 2**64 - 1) -> Kind:
    def convert(value: Any) -> int:
        number = _real(value)
        require(number == int(number) and least <= number <= most)
        return int(number)

    return Kind(f"a whole number from {least}" + (f" to {most}" if most < 2**63 - 1 else ""), convert)


def items_of(value: Any) -> list[Any]:
    require(isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping, set)))
    return list(plain(value))


def list_of(item: Kind, description: str, lengths: Iterable[int] | None = None) -> Kind:
    def convert(value: Any) -> list[Any]:
        items = [item.convert(one) for one in items_of(value)]
        require(lengths is None or len(items) in lengths)
        return items

    return Kind(description, convert)


def one_or_list_of(item: Kind, description: str, lengths: Iterable[int] | None = None) -> Kind:
    """It always gives a list."""
    many = list_of(item, description, lengths)

    def convert(value: Any) -> Any:
        is_one = isinstance(value, (str, bytes)) or not isinstance(plain(value), Iterable)
        return [item.convert(value)] if is_one else many.convert(value)

    return Kind(description, convert)


def choice(*names: str, **aliases: str) -> Kind:
    """A name in any letter case, or the member of an enum that has it."""

    def convert(value: Any) -> str:
        name = _text(getattr(value, "name", value)).lower()
        require(name in names or name in aliases)
        return aliases.get(name, name)

    return Kind(f"one of {', '.join(map(repr, names))}", convert)


_DTYPES = choice("float32", "float16", "bfloat16", "uint8", "int8", half="float16", float="float32")


def _dtype(value: Any) -> Any:
    is_numpys = isinstance(value, type) and issubclass(value, np.generic)
    return _DTYPES.convert(np.dtype(value) if is_numpys else str(value).removeprefix("torch."))


FLAG = Kind("True or False", _flag)
NUMBER = Kind("a finite number", _number)
COUNT = whole()
SECONDS = Kind("a positive number of seconds", _seconds)
TEXT = Kind("a string", _text)
NAMES = one_or_list_of(TEXT, "a list of names")
PATH = Kind("a path", os.fsdecode)
PATHS = one_or_list_of(PATH, "a path or a list of paths")
DTYPE = Kind(_DTYPES.description, _dtype)
BYTES = Kind("bytes", _bytes)
FUNCTION = Kind("a function", _function)
