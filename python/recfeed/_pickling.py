"""Takes a data set to a worker process: its memory maps are mapped again there, and its generators are found."""

import io
import mmap
import os
import pickle
import sys
from typing import Any

import cloudpickle
import numpy as np

from . import _generators
from ._collate import Array
from ._recfeed import Error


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


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.generators: list[object] = []
        self._mappings: dict[int, tuple[object, _Mapping | None]] = {}
        self._unlinked: list[range] | None = None

    def reducer_override(self, value: Any) -> Any:
        if type(value) in (np.ndarray, np.memmap):
            return self._as_view_of_file(value)
        if _generators.is_generator(value):
            self.generators.append(value)
        return super().reducer_override(value)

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


def dumps(job: object) -> bytes:
    """Three pickles with one memo. The first has `sys.argv`, which a module may read when the second imports it."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        for part in (sys.argv, job, pickler.generators):
            pickler.dump(part)
    except Exception as error:
        raise TypeError(
            f"the data set cannot be pickled for worker processes ({error}); threads need no pickling"
        ) from error
    return file.getvalue()


def load_in_worker(pickled: bytes) -> tuple[Any, list[object]]:
    """The job, and the generators in it."""
    unpickler = pickle.Unpickler(io.BytesIO(pickled))
    sys.argv[:] = unpickler.load()
    return unpickler.load(), unpickler.load()
