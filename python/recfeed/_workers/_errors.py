"""Carries the user's exceptions from a worker to the consumer."""

import builtins
import contextlib
import io
import pickle
import reprlib
import traceback
from types import MemberDescriptorType
from typing import Any

import cloudpickle

from .._recfeed import Error


class WorkerTraceback(Exception):
    """The cause of an exception from another process. It prints as the traceback there."""


def _builtin_base(kind: type) -> Any:
    return next(base for base in kind.__mro__ if getattr(builtins, base.__name__, None) is base)


def _without_constructor(kind: type, arguments: tuple[Any, ...]) -> Any:
    """An exception's constructor often takes other arguments than it keeps."""
    base = _builtin_base(kind)
    error = base.__new__(kind, *arguments)
    base.__init__(error, *arguments)
    return error


def _set_attributes(error: BaseException, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        with contextlib.suppress(AttributeError, TypeError):
            object.__setattr__(error, name, value)


def _slots(error: BaseException) -> dict[str, Any]:
    members = (member for base in type(error).__mro__ for member in vars(base).values())
    names = {member.__name__ for member in members if isinstance(member, MemberDescriptorType)}
    # An AttributeError's `obj` is often the whole data set.
    names -= {"obj"} if isinstance(error, AttributeError) else set()
    values = {name: getattr(error, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None}


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Takes exceptions apart, unless they say how they are pickled. `outermost` has its odd parts replaced by text."""

    def __init__(self, file: io.BytesIO, outermost: BaseException | None) -> None:
        super().__init__(file)
        self._outermost = outermost

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if not issubclass(kind, BaseException):
            return super().reducer_override(value)
        base = _builtin_base(kind)
        if value is not self._outermost and kind.__reduce__ is not base.__reduce__:
            return NotImplemented
        arguments, attributes = base.__reduce__(value)[1], _slots(value) | vars(value)
        if value is self._outermost:
            arguments = tuple(map(_itself_or_text, arguments))
            attributes = {name: _itself_or_text(attribute) for name, attribute in attributes.items()}
        return _without_constructor, (kind, arguments), attributes, None, None, _set_attributes


def _round_trip(value: object, outermost: BaseException | None = None) -> bytes | None:
    """Its pickle, if that loads again."""
    file = io.BytesIO()
    try:
        _Pickler(file, outermost).dump(value)
        pickle.loads(file.getvalue())
    except Exception:
        return None
    return file.getvalue()


def _itself_or_text(value: object) -> object:
    return value if _round_trip(value) else reprlib.repr(value)


def export(error: BaseException) -> bytes:
    text = "".join(traceback.format_exception(error))
    whole = _round_trip(error) or _round_trip(error, outermost=error)
    # An extension's class may be made by its own constructor alone.
    with contextlib.suppress(Exception):
        whole = whole or cloudpickle.dumps(error)
    return pickle.dumps((whole, text))


def _rebuilt(exported: bytes, place: str) -> BaseException:
    whole, text = pickle.loads(exported)
    error: BaseException
    try:
        error = pickle.loads(whole)
    except Exception:
        error = Error(place)
    _set_attributes(error, {"__cause__": WorkerTraceback("\n" + text)})
    return error


def arrived(error: BaseException | bytes, place: str) -> BaseException:
    error = _rebuilt(error, place) if isinstance(error, bytes) else error
    if isinstance(error, StopIteration):
        # As it is, it would pass for the end of the epoch.
        error, cause = Error(place), error
        error.__cause__ = cause
    elif isinstance(error, Exception) and hasattr(error, "add_note"):
        # A frozen data class takes no note.
        with contextlib.suppress(Exception):
            error.add_note(f"recfeed: {place}")
    return error
