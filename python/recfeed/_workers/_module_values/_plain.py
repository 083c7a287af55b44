"""Which modules are the program's own, and which values are plain."""

import argparse
import datetime
import decimal
import enum
import fractions
import functools
import io
import os
import pathlib
import pickle
import re
import sys
import sysconfig
from types import BuiltinFunctionType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

# What is larger is data, which a module loads for itself, and no setting.
_MOST_BYTES = 64 << 20

RECORDS = (dict, SimpleNamespace, argparse.Namespace)
_PLAIN = (
    *RECORDS,
    *(list, tuple, set, frozenset, range, slice, str, bytes, int, float, complex),
    *(enum.Enum, pathlib.PurePath, re.Pattern, decimal.Decimal, fractions.Fraction),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo),
    *(np.generic, np.dtype, pickle.PickleBuffer),
)
_PLAIN_OF_LIBRARIES = ("torch.dtype", "torch.device", "omegaconf.", "ml_collections.")


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    folders = [
        *map(sysconfig.get_path, ("stdlib", "platstdlib", "purelib", "platlib")),
        os.path.dirname(os.path.dirname(__file__)),
    ]
    return tuple(os.path.join(form(folder), "") for folder in folders for form in (os.path.abspath, os.path.realpath))


@functools.cache
def _is_own_file(path: str) -> bool:
    is_in_packages = bool({"site-packages", "dist-packages"} & {*pathlib.PurePath(path).parts})
    is_installed = is_in_packages or os.path.abspath(path).startswith(_installed_folders())
    return path.endswith((".py", ".pyc")) and not is_installed


def namespace_of(module: object) -> dict[str, Any]:
    # A lazy module would load itself at the first look.
    return object.__getattribute__(module, "__dict__") if issubclass(type(module), ModuleType) else {}


def is_own_module(name: str) -> bool:
    """The main script is none of them: cloudpickle takes what the data set uses of it."""
    path = namespace_of(sys.modules.get(name)).get("__file__")
    return name not in ("__main__", "__mp_main__") and isinstance(path, str) and _is_own_file(path)


def is_own_class(kind: type) -> bool:
    """One with a finalizer is left alone, since a copy would release what the original holds."""
    return (kind.__module__ == "__main__" or is_own_module(kind.__module__)) and not hasattr(kind, "__del__")


class TooLarge(Exception):
    pass


class LimitedFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > _MOST_BYTES:
            raise TooLarge
        return super().write(data)


def _is_plain(value: object) -> bool:
    """Leaving aside what it holds."""
    kind = type(value)
    if type(value) is BuiltinFunctionType:
        return value.__self__ is None or isinstance(value.__self__, (ModuleType, type))
    is_of_library = f"{kind.__module__}.{kind.__qualname__}".startswith(_PLAIN_OF_LIBRARIES)
    return kind is np.ndarray or issubclass(kind, _PLAIN) or is_of_library or is_own_class(kind)


class PlainPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        kind, torch = type(value), sys.modules.get("torch")
        if issubclass(kind, (type, FunctionType)):
            if value.__module__ == "__main__":
                return pickle.loads, (cloudpickle.dumps(value),)
            # By its name, or not at all: a copy would have globals of its own.
            return NotImplemented
        if torch and kind is torch.Tensor:
            return torch.from_numpy, (value.numpy(),)
        if kind is np.ndarray and value.nbytes > _MOST_BYTES:
            raise TooLarge
        if not _is_plain(value):
            raise TypeError(f"a {kind.__qualname__} is not plain")
        return NotImplemented


def plain_pickle(value: object) -> bytes:
    PlainPickler(file := LimitedFile()).dump(value)
    return file.getvalue()
