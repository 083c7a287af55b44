"""Sequences and tables as the items that the engine fetches: an image, and its label."""

import contextlib
import functools
import math
import os
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .. import _recfeed
from .._arguments import plain
from .._pixels import are_pixels, image_as_file, mask_as_file
from ._extras import as_json
from ._tables import Table, fetch_items, has_no_code
from ._turns import turns_at

Label = int | float | list[float] | None
Item = tuple[bytes | str, Label]

# So many items are fetched at once where all are read, and stand for all where that would take long.
_GROUP = 32
_PROBED = 16


class DefaultName(str):
    """Tells a default from the same value when it is given."""


IMAGE, LABEL = DefaultName("image"), DefaultName("label")


def _shown(value: object) -> str:
    return f"{reprlib.repr(value)} ({type(value).__name__})"


def _image(value: Any, root: str, as_file: Callable[[Any], bytes]) -> bytes | str:
    if type(value) is bytes:
        return value
    if isinstance(value, Mapping) and ("bytes" in value or "path" in value):
        return _image(value.get("path") if value.get("bytes") is None else value["bytes"], root, as_file)
    if isinstance(value, (str, os.PathLike)):
        path = os.fsdecode(value)
        return path if "://" in path and _recfeed.is_remote(path) else os.path.join(root, path)
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    if _is_array_of_bytes(value):
        return np.asarray(value).tobytes()
    if are_pixels(value):
        return as_file(value)
    raise TypeError(f"its image is {_shown(value)}, but must be the bytes of an encoded image, its path, or its pixels")


def _is_array_of_bytes(value: Any) -> bool:
    """OpenCV's `imencode` gives one as a column."""
    shape = tuple(getattr(value, "shape", ()))
    return (
        str(getattr(value, "dtype", "")).endswith("uint8") and len(shape) in (1, 2) and math.prod(shape) == max(shape)
    )


def _path(image: Any) -> str | None:
    path = image.get("path") if isinstance(image, Mapping) else image
    return os.fsdecode(path) if isinstance(path, (str, os.PathLike)) else None


def _label(value: Any) -> Label:
    if value is None or type(value) is float or (type(value) is int and -(2**63) <= value < 2**63):
        return value
    numbers = np.asarray(value.to_list() if hasattr(value, "to_list") else plain(value))
    if numbers.dtype.kind not in "biuf" or (numbers.dtype.kind == "u" and numbers.max(initial=0) >= 2**63):
        raise TypeError(f"its label is {_shown(value)}, but must be a number or numbers that int64 or float64 holds")
    if numbers.ndim == 0 and numbers.dtype.kind != "f":
        return int(numbers)
    return list(numbers.astype(np.float64).ravel().tolist())


class Items:
    """What the engine asks of a sequence or a table."""

    # The value of full brightness in items that are pixels.
    white: int | None = None

    def __init__(self, users: Any, root: str, takes_turns: bool) -> None:
        self._users, self._root = users, root
        self._turns = turns_at(users) if takes_turns else contextlib.nullcontext()
        self.length = len(users)
        self.classes = list[str]()
        self.has_classes = False
        self.columns = list[str]()
        self.why_unlabelled: str | None = None

    def _cells(self, indices: list[int]) -> list[tuple[Any, Any]]:
        """The image and the label of each item, as the user's object has them."""
        raise NotImplementedError

    def _label_cells(self, indices: list[int]) -> list[Any]:
        return [label for group in _groups(indices) for _, label in self._cells(group)]

    def _number(self, label: Any) -> Label:
        return _label(label)

    def current_length(self) -> int:
        return len(self._users)

    def refresh(self) -> None:
        """Looks at the user's object anew."""
        self.length = self.current_length()

    def fetch(self, indices: list[int]) -> list[Item]:
        as_file = functools.partial(image_as_file, white=self.white)
        with self._turns:
            return [(_image(image, self._root, as_file), self._number(label)) for image, label in self._cells(indices)]

    def labels(self, indices: list[int]) -> list[Label]:
        with self._turns:
            return [*map(self._number, self._label_cells(indices))]

    def paths(self) -> list[str] | None:
        paths = []
        for group in _groups(range(self.length)):
            with self._turns:
                cells = self._cells(group)
            for image, _ in cells:
                if (path := _path(image)) is None:
                    return None
                paths.append(path)
        return paths

    def _find_kind(self, reads_all: bool) -> None:
        """Labels are classes if they are of an integer type."""
        step = 1 if reads_all else max(self.length // _PROBED, 1)
        kinds = set[type]()
        for group in _groups(range(0, self.length, step), 1024 if reads_all else 1):
            # A bad item is reported in its turn.
            with contextlib.suppress(Exception):
                kinds.update(map(type, self.labels(group)))
        self.has_classes = kinds - {type(None)} == {int}


def _groups(indices: Sequence[int], size: int = _GROUP) -> Iterator[list[int]]:
    return (list(indices[start : start + size]) for start in range(0, len(indices), size))


class SequenceItems(Items):
    def __init__(self, sequence: Any, root: str, is_thread_safe: bool) -> None:
        super().__init__(sequence, root, takes_turns=not (is_thread_safe or has_no_code(sequence)))
        self._find_kind(reads_all=has_no_code(sequence))

    def _cells(self, indices: list[int]) -> list[tuple[Any, Any]]:
        return [*map(_image_and_label, fetch_items(self._users, indices))]


def _image_and_label(item: Any) -> tuple[Any, Any]:
    if not isinstance(item, (tuple, list)):
        return item, None
    if len(item) != 2:
        raise TypeError(f"the item has {len(item)} parts, but must be (image, label) or an image alone")
    return item[0], item[1]


class TableItems(Items):
    def __init__(self, table: Table, root: str, image_column: Any, label_column: Any, is_thread_safe: bool) -> None:
        super().__init__(table.users, root, takes_turns=table.runs_users_code and not is_thread_safe)
        self._table = table
        self.columns = [*map(str, table.columns)]
        if image_column is IMAGE and not self._matches(IMAGE) and len(declared := table.image_columns()) == 1:
            image_column = declared[0]
        self._image_column = self._column("image_column", image_column)
        table.columns_of_images.add(self._image_column)
        if label_column is LABEL and not self._matches(LABEL):
            declared = [column for column in table.columns if table.named_classes(column)]
            label_column = declared[0] if len(declared) == 1 else None
            if label_column is None:
                self.why_unlabelled = f"it has no column 'label'; give label_column, as one of {table.columns}"
        elif label_column is None:
            self.why_unlabelled = "label_column is None"
        self.label_column = None if label_column is None else self._column("label_column", label_column)
        self._numbers: dict[str, int] | None = None
        if self.label_column is not None:
            self._number_classes()

    def _number_classes(self) -> None:
        names = self._table.names_in(self.label_column)
        self._numbers = None if names is None else {name: number for number, name in enumerate(sorted(names))}
        self.classes = list(self._numbers or self._table.named_classes(self.label_column))
        self._find_kind(reads_all=self._table.may_mix_types(self.label_column))

    def mask(self, column: str, row: int) -> bytes | str:
        name = self._table.columns[self.columns.index(column)]
        self._table.columns_of_images.add(name)
        with self._turns:
            return _image(self._table.cells([name], [row])[0][0], self._root, mask_as_file)

    def may_number_apart(self) -> bool:
        """Whether it numbers names without knowing those in the rest of the table that it was taken from."""
        return self._numbers is not None and self._table.has_lost_its_whole(self.label_column)

    def refresh(self) -> None:
        self._table.refresh()
        super().refresh()

    def _matches(self, name: Any) -> list[Any]:
        """Spreadsheets add capitals and spaces to the names."""
        alike = [column for column in self._table.columns if str(column).strip().lower() == str(name).lower()]
        return [column for column in self._table.columns if column == name] or alike

    def _column(self, argument: str, name: Any) -> Any:
        if len(found := self._matches(name)) != 1:
            raise ValueError(f"{argument} names {str(name)!r}, but the table's columns are {self._table.columns}")
        return found[0]

    def _cells(self, indices: list[int]) -> list[tuple[Any, Any]]:
        if self.label_column is None:
            return [(image, None) for image in self._table.cells([self._image_column], indices)[0]]
        return list(zip(*self._table.cells([self._image_column, self.label_column], indices), strict=True))

    def _label_cells(self, indices: list[int]) -> list[Any]:
        if self.label_column is None:
            return [None] * len(indices)
        return self._table.cells([self.label_column], indices)[0]

    def _number(self, label: Any) -> Label:
        if self._numbers is None or label is None:
            return _label(label)
        if label not in self._numbers:
            raise ValueError(f"its label is {_shown(label)}, which was no class of the table when the loader was made")
        return self._numbers[label]

    def cells_as_json(self, column: str, rows: list[int]) -> list[str]:
        with self._turns:
            return [*map(as_json, self._table.cells([self._table.columns[self.columns.index(column)]], rows)[0])]

    def reader_of(self, extras: Sequence[str]) -> Callable[[list[int]], dict[str, list[Any]]]:
        columns = [self._column("extras", name) for name in extras]

        def read(rows: list[int]) -> dict[str, list[Any]]:
            with self._turns:
                return dict(zip(extras, self._table.cells(columns, rows), strict=True))

        return read
