"""Makes our errors `MXNetError`s too, as programs catch those. They stay of the type that they were."""

import builtins
import functools
from collections.abc import Callable
from typing import NoReturn, ParamSpec, TypeVar

from .. import _arguments
from .._recfeed import Error

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@functools.cache
def __getattr__(name: str) -> type[Exception]:
    """The twin of an exception type. Pickle finds it here by its name."""
    kind = _arguments.ArgumentError if name == "ArgumentError" else getattr(builtins, name, None)
    if not isinstance(kind, type) or not issubclass(kind, (ValueError, OSError)):
        raise AttributeError(name)
    return type(name, (kind, Error), {"__module__": __name__})


def raise_as_mxnet_error(error: ValueError | OSError) -> NoReturn:
    kind = type(error)
    if kind is not _arguments.ArgumentError and kind.__module__ != "builtins":
        raise error
    twin = __getattr__(kind.__name__)(*error.__reduce__()[1])
    raise twin.with_traceback(error.__traceback__) from error.__cause__


def as_mxnet_errors(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Not for what is called for each record: the further call costs as much as reading a small one."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        try:
            return function(*arguments, **keywords)
        except (ValueError, OSError) as error:
            raise_as_mxnet_error(error)

    return call
