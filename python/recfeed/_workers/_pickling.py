"""Takes a data set to a worker process: its memory maps are mapped again there, and its generators are found."""

import contextlib
import hashlib
import io
import mmap
import os
import pickle
import sys
from types import FunctionType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from .._recfeed import Error
from . import _generators, _module_values
from ._collate import Array
from ._handles import Unopened


def _identity(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_ino, status.st_size


def _mapped_again(path: str, identity: tuple[int, int], mode: Any, offset: int, length: int) -> Array:
    if _identity(path) != identity:
        raise Error(f"{path} was replaced or resized after the data set had mapped it")
    return np.memmap(path, np.uint8, mode, offset, length)


def _view(memory: Any, kind: Any, shape: tuple[int, ...], dtype: Any, offset: int, strides: tuple[int, ...]) -> Any:
    view = np.ndarray.__new__(kind, shape, dtype, memory, offset, strides)
    if kind is np.memmap:
        vars(view).update(vars(memory))
    return view


class _Mapping:
    """Arrives as the bytes of a file's map, which all arrays in it share."""

    def __init__(self, whole: Any) -> None:
        path = os.fspath(whole.filename)
        self._arguments = path, _identity(path), "r" if whole.mode == "r" else "r+", whole.offset, whole.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _mapped_again, self._arguments


def _unlinked_addresses() -> list[range]:
    """Where files are mapped whose names are gone or are another file's by now. Only Linux tells."""
    if sys.platform != "linux" or not os.path.exists("/proc/self/maps"):
        return []
    with open("/proc/self/maps", "rb") as lines:
        spans = [line.split()[0].split(b"-") for line in lines if line.endswith(b" (deleted)\n")]
    return [range(int(start, 16), int(end, 16)) for start, end in spans]


def _has_state(reduced: Any) -> bool:
    return isinstance(reduced, tuple) and len(reduced) > 2


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.unopened = Unopened()
        self.generators: list[object] = []
        self._mappings: dict[int, tuple[object, _Mapping | None]] = {}
        self._unlinked: list[range] | None = None

    def reducer_override(self, value: Any) -> Any:
        if type(value) in (np.ndarray, np.memmap):
            return self._as_view_of_file(value)
        if _generators.is_generator(value):
            self.generators.append(value)
        return self._with_state_seen(value, super().reducer_override(value))

    def _with_state_seen(self, value: Any, reduced: Any) -> Any:
        if not self.unopened.knows(value) or isinstance(value, (type, FunctionType)):
            reduced = self._taken_apart(value, reduced)
            self.unopened.note(value, reduced[2] if _has_state(reduced) else None)
        return reduced

    def _taken_apart(self, value: Any, reduced: Any) -> Any:
        """As pickle itself would go on."""
        if (
            reduced is not NotImplemented
            or isinstance(value, (type, FunctionType))
            or type(value) in self.dispatch_table
        ):
            return reduced
        return value.__reduce_ex__(self.proto)

    def _as_view_of_file(self, array: Any) -> Any:
        whole = array
        while isinstance(whole.base, np.ndarray):
            whole = whole.base
        if not (isinstance(whole, np.memmap) and isinstance(whole.base, mmap.mmap) and array.size):
            return NotImplemented
        if id(whole) not in self._mappings:
            self._mappings[id(whole)] = whole, _Mapping(whole) if self._file_has_the_same_bytes(whole) else None
        if (mapping := self._mappings[id(whole)][1]) is None:
            return NotImplemented
        offset = array.ctypes.data - whole.ctypes.data
        return _view, (mapping, type(array), array.shape, array.dtype, offset, array.strides)

    def _file_has_the_same_bytes(self, whole: Any) -> bool:
        if whole.mode == "c" or whole.filename is None or not os.path.isfile(whole.filename):
            return False
        if self._unlinked is None:
            self._unlinked = _unlinked_addresses()
        address = whole.ctypes.data
        is_unlinked = any(address in span for span in self._unlinked)
        return not is_unlinked and bool(whole.base.size() == os.path.getsize(whole.filename))


class _PicklerWithoutHandles(_Pickler):
    def __init__(self, file: io.BytesIO, unopened: Unopened) -> None:
        super().__init__(file)
        self.unopened = unopened

    def _with_state_seen(self, value: Any, reduced: Any) -> Any:
        reduced = self._taken_apart(value, reduced)
        if not (self.unopened.knows(value) and _has_state(reduced)):
            return reduced
        state = self.unopened.state_of(value, reduced[2], _can_be_pickled)
        # An object with no attributes has no state.
        return (*reduced[:2], state or None, *reduced[3:])


def _can_be_pickled(value: object) -> bool:
    with contextlib.suppress(Exception):
        _Pickler(io.BytesIO()).dump(value)
        return True
    return False


class Digests(NamedTuple):
    program: bytes = b""
    job: bytes = b""


class JobPickler:
    """Pickles a loader's job for each loop."""

    def __init__(self) -> None:
        self._unopened: Unopened | None = None

    def dumps(self, job: object) -> tuple[bytes, Digests]:
        """The first pickle has what the modules need when the second imports them."""
        try:
            pickled_job = self._whole_or_without_handles(job)
        except Exception as error:
            raise TypeError(
                f"the data set cannot be pickled for worker processes ({error}); open files and connections when a "
                "sample first needs them, or leave them out in __getstate__; threads need no pickling"
            ) from error
        program = pickle.dumps((sys.argv, _module_values.collected()))
        return program + pickled_job, Digests(hashlib.sha256(program).digest(), hashlib.sha256(pickled_job).digest())

    def _whole_or_without_handles(self, job: object) -> bytes:
        try:
            pickler = _Pickler(file := io.BytesIO())
            _dump_with_generators(pickler, job)
            self._unopened = pickler.unopened
        except Exception:
            if self._unopened is None:
                raise
            _dump_with_generators(_PicklerWithoutHandles(file := io.BytesIO(), self._unopened), job)
        return file.getvalue()


def _dump_with_generators(pickler: _Pickler, job: object) -> None:
    """Two pickles with one memo, so that the second lists the very objects that are in the first."""
    pickler.dump(job)
    pickler.dump(pickler.generators)


def load_in_worker(pickled: bytes) -> tuple[Any, list[object]]:
    """The job, and the generators in it."""
    file = io.BytesIO(pickled)
    sys.argv[:], module_values = pickle.load(file)
    _module_values.set_in_worker(module_values)
    unpickler = pickle.Unpickler(file)
    return unpickler.load(), unpickler.load()
