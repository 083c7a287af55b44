import atexit
import contextlib
import os
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import TracebackType
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _recfeed
from ._arguments import BYTES
from ._sources._places import PathLike as PathLike
from ._sources._places import Places, absolute
from ._warnings import warn


def as_paths(source: PathLike | Sequence[PathLike]) -> list[str]:
    return [os.fspath(path) for path in ([source] if isinstance(source, (str, os.PathLike)) else source)]


def position(index: int, length: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of range for {length} records")
    return int(index) % length


def changed_since_pickling(paths: Sequence[str]) -> _recfeed.Error:
    shown = ", ".join(map(_recfeed.shown, paths))
    return _recfeed.Error(f"{shown} has changed since this reader was opened and pickled; open it again")


class Header(NamedTuple):
    """What stands before the image in a record. A scalar label is a float, and a vector a float32 array."""

    label: ArrayLike = 0.0
    id: int = 0
    id2: int = 0

    def pack(self, payload: bytes, *, round_labels: bool = False) -> bytes:
        """A record. An integer label that float32 would round is an error, unless `round_labels` is set.

        A label that is stored as NaN or infinity gets a warning.
        """
        labels = np.asarray(self.label, np.float64)
        values = labels.ravel().tolist()
        if not round_labels and max(map(abs, values), default=0) >= 2**53:
            _refuse_what_float64_rounds(self.label)
        return _recfeed.pack(values, labels.ndim > 0, (self.id, self.id2), BYTES.take("payload", payload), round_labels)

    @staticmethod
    def unpack(record: bytes) -> "tuple[Header, bytes]":
        """Splits a record into its header and its image."""
        fields, payload = _recfeed.unpack(BYTES.take("record", record))
        return _header(**fields), payload


def _refuse_what_float64_rounds(labels: ArrayLike) -> None:
    """Labels reach the check for float32 as float64, and 2**63 - 1 would pass it as 2**63."""
    for label in np.asarray(labels, object).flat:
        if isinstance(label, (int, np.integer)) and int(label) != float(label):
            raise ValueError(f"the label {label} would be rounded: labels are float32, exact up to 16777216")


def _header(labels: list[float], is_vector: bool, id: int, id2: int) -> Header:
    return Header(np.array(labels, np.float32) if is_vector else labels[0], id, id2)


class Keys(Sequence[Any]):
    """The keys of an index, in its order. It keeps no Python object for each, and `np.asarray` of it makes none."""

    def __init__(self, reader: _recfeed.Reader, convert: Callable[[Any], Any] | None = None) -> None:
        self._reader, self._convert = reader, convert

    def __len__(self) -> int:
        return len(self._reader)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        key = self._reader.key(position(index, len(self)))
        return self._convert(key) if self._convert else key

    def __iter__(self) -> Iterator[Any]:
        keys = map(self._reader.key, range(len(self)))
        return map(self._convert, keys) if self._convert else keys

    def __contains__(self, key: object) -> bool:
        return self._reader.find(key) is not None

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sequence)
            and len(self) == len(other)
            and all(a == b for a, b in zip(self, other, strict=True))
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        keys = self._reader.integer_keys() if self._convert in (None, int) else None
        return np.asarray(list(self) if keys is None else keys, dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f"<{len(self)} keys, from {self[:5]}>"


class Reader(Sequence[bytes]):
    """The records of `.rec` files, folders of them, globs or URLs, by index; `get` reads by key.

    It has no position, so threads and forked children can share it. A pickled one opens its files again, and
    refuses if they have changed. With `images_only`, the records of an InsightFace file that are not images are left
    out. `cache`, `cache_size` and `patience` are those of `ImageLoader`.
    """

    def __init__(
        self,
        source: PathLike | Sequence[PathLike],
        *,
        index_path: PathLike | None = None,
        images_only: bool = False,
        cache: PathLike | None = None,
        cache_size: int | None = None,
        patience: float | None = None,
    ) -> None:
        places = Places.taken(cache=cache, cache_size=cache_size, patience=patience).made_absolute()
        self._arguments = (
            [_recfeed.pinned(absolute(path), places) for path in as_paths(source)],
            None if index_path is None else absolute(index_path),
            images_only,
            places,
        )
        self._native = _recfeed.Reader(*self._arguments)

    def __len__(self) -> int:
        return len(self._native)

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...
    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        return self._native.read(position(index, len(self)))

    def get(self, key: int | str) -> bytes:
        """The record that has this key. It raises `KeyError` if there is none."""
        return self._native.get(key)

    def header(self, index: int) -> Header:
        """The header of a record. The image is not read."""
        return _header(**self._native.header(position(index, len(self))))

    @property
    def keys(self) -> Keys:
        """The keys of all records, in their order."""
        return Keys(self._native)

    def __reduce__(self) -> tuple[Any, ...]:
        source, index_path, images_only, places = self._arguments
        remote: dict[str, Any] = {"cache": places.cache, "cache_size": places.cache_size, "patience": places.patience}
        opened = partial(Reader, index_path=index_path, images_only=images_only, **remote)
        return opened, (source,), (self._native.digest(),)

    def __setstate__(self, state: tuple[int]) -> None:
        # Pickles of the first release hold the revision.
        if state[0] not in (self._native.digest(), self._native.revision()):
            raise changed_since_pickling(self._arguments[0])


class Writer:
    """Writes a `.rec` and the `.idx` beside it. Both appear at `finish`, or when a `with` block ends well.

    One that is dropped with records in it, or is still open when the program ends, is finished with a warning. After an
    error, or if it is dropped and would replace files, its records are kept under hidden names that the warning gives.
    """

    _has_unfinished_records = False

    def __init__(self, path: PathLike, *, overwrite: bool = False) -> None:
        self._path = absolute(path)
        self._native = _recfeed.Writer(self._path, overwrite)
        self._owner = os.getpid()
        self._earlier_error = _uncaught_error()
        self._is_finished = False
        self._is_discarded = False
        _WRITERS.add(self)

    def write(self, key: int | str, record: bytes) -> int:
        """Appends a record, and returns its offset. A key that repeats is an error."""
        offset = self._native.write(key, BYTES.take("record", record))
        self._has_unfinished_records = True
        return offset

    def finish(self) -> None:
        """Gives the files their names. If it has failed, it fails again."""
        if self._is_finished:
            return
        if self._is_discarded:
            raise ValueError("nothing is written, as the writer was discarded or its block ended with an exception")
        if self._owner != os.getpid():
            raise _recfeed.Error("the writer was inherited through a fork, and belongs to the parent")
        self._has_unfinished_records = False
        self._native.finish()
        self._is_finished = True

    def discard(self) -> None:
        """Deletes what has been written, unless that is finished."""
        self._native.discard()
        self._has_unfinished_records = False
        self._is_discarded = True

    def __enter__(self) -> "Writer":
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if kind:
            self.discard()
        elif not self._is_discarded and self._owner == os.getpid():
            self.finish()

    def __del__(self) -> None:
        # It may be dropped because of an error that was caught, and a part must not take the place of a whole.
        self._end_without_finish(may_replace=False)

    def _end_without_finish(self, *, may_replace: bool) -> None:
        if not self._has_unfinished_records or self._owner != os.getpid():
            return
        has_failed = sys.exc_info()[1] is not None or _uncaught_error() is not self._earlier_error
        if has_failed or (os.path.exists(self._path) and not may_replace):
            self._has_unfinished_records = False
            self._native.abandon()
        else:
            self.finish()
            warn(f"{self._path} is written, though its writer ended without `finish`; call that, or use `with`")


def _uncaught_error() -> object:
    return getattr(sys, "last_value", None)


_WRITERS: weakref.WeakSet[Writer] = weakref.WeakSet()


@atexit.register
def _end_open_writers() -> None:
    # One that fails must not keep the others from ending.
    with contextlib.ExitStack() as endings:
        for writer in _WRITERS:
            endings.callback(writer._end_without_finish, may_replace=True)
