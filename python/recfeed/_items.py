"""Sequences and tables as the items that the engine fetches: an image, and its labels."""

import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._arguments import plain
from ._tables import Table
from ._warnings import warn

Item = tuple[bytes | str, list[float]]


class DefaultName(str):
    """Tells a default from the same value when it is given."""


IMAGE, LABEL = DefaultName("image"), DefaultName("label")


def _shown(value: object) -> str:
    return f"{reprlib.repr(value)} ({type(value).__name__})"


def _image(value: Any, root: str) -> bytes | str:
    if type(value) is bytes:
        return value
    if isinstance(value, Mapping) and ("bytes" in value or "path" in value):
        return _image(value.get("path") if value.get("bytes") is None else value["bytes"], root)
    if isinstance(value, (str, os.PathLike)):
        return os.path.join(root, os.fsdecode(value))
    is_array_of_bytes = (
        isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.size == max(value.shape, default=0)
    )
    if is_array_of_bytes or isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value)
    raise TypeError(f"its image is {_shown(value)}, but must be the bytes of an encoded image, or its path")


def _labels(value: Any) -> list[float]:
    if type(value) is int or type(value) is float:
        return [value]
    numbers = np.asarray(value.to_list() if hasattr(value, "to_list") else plain(value))
    if numbers.dtype.kind not in "biuf":
        raise TypeError(f"its label is {_shown(value)}, but must be a number or numbers")
    return list(numbers.astype(np.float64).ravel().tolist())


class SequenceItems:
    def __init__(self, sequence: Any, root: str) -> None:
        # A Series would take an index for one of its own labels.
        self._sequence, self._root = getattr(sequence, "iloc", sequence), root
        self.length, self.classes = len(sequence), list[str]()

    def __call__(self, indices: list[int]) -> list[Item]:
        fetch_many = getattr(self._sequence, "__getitems__", None)
        return [*map(self._item, fetch_many(indices) if fetch_many else [self._sequence[index] for index in indices])]

    def _item(self, item: Any) -> Item:
        if not isinstance(item, (tuple, list)):
            return _image(item, self._root), [0.0]
        if len(item) != 2:
            raise TypeError(f"the item has {len(item)} parts, but must be (image, label) or an image alone")
        return _image(item[0], self._root), _labels(item[1])


class TableItems:
    def __init__(self, table: Table, root: str, image_column: Any, label_column: Any) -> None:
        self._table, self._root, self.length = table, root, len(table)
        if image_column is IMAGE and IMAGE not in table.columns and len(declared := table.image_columns()) == 1:
            image_column = declared[0]
        self._columns = [self._column("image_column", image_column)]
        if label_column is LABEL and not self._matches(LABEL):
            warn(f"the table has no column 'label', so all are 0; give label_column=None, or one of {table.columns}")
        elif label_column is not None:
            self._columns.append(self._column("label_column", label_column))
        names = table.names_in(self._columns[1]) if self._columns[1:] else None
        self._numbers = None if names is None else {name: number for number, name in enumerate(sorted(names))}
        self.classes = list(self._numbers or (table.named_classes(self._columns[1]) if self._columns[1:] else []))

    def _matches(self, name: Any) -> list[Any]:
        """Spreadsheets add capitals and spaces to the names."""
        alike = [column for column in self._table.columns if str(column).strip().lower() == str(name).lower()]
        return [column for column in self._table.columns if column == name] or alike

    def _column(self, argument: str, name: Any) -> Any:
        if len(found := self._matches(name)) != 1:
            raise ValueError(f"{argument} names {str(name)!r}, but the table's columns are {self._table.columns}")
        return found[0]

    def __call__(self, indices: list[int]) -> list[Item]:
        images, *labelled = self._table.cells(self._columns, indices)
        labels: list[Any] = labelled[0] if labelled else [0] * len(images)
        if self._numbers is not None:
            labels = [self._numbers.get(name) for name in labels]
        return [(_image(image, self._root), _labels(label)) for image, label in zip(images, labels, strict=True)]

    def reader_of(self, extras: Sequence[str]) -> Callable[[list[int]], dict[str, list[Any]]]:
        columns = [self._column("extras", name) for name in extras]
        return lambda rows: dict(zip(extras, self._table.cells(columns, rows), strict=True))
