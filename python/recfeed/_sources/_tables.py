"""Rows of the tables of datasets, pyarrow, pandas and Polars, none of which is imported here, and of dicts."""

import glob
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .._pixels import is_of_pillow
from . import _arrow


class Table:
    """Reads some cells at a time, so a table that is mapped into memory stays there."""

    runs_users_code = False

    def __init__(self, users: Any, columns: Sequence[Any]) -> None:
        self.users, self.columns = users, list(columns)
        # Their nested lists may come as arrays, which is much faster.
        self.columns_of_images = set[Any]()

    def refresh(self) -> None:
        """Forgets what it has kept of a table that can be changed in place."""

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        """For each column, the values of these rows as Python's own."""
        raise NotImplementedError

    def _values(self, column: Any, arrows_cells: Iterable[Any]) -> list[Any]:
        return [_arrow.image_in(cell) if column in self.columns_of_images else cell.as_py() for cell in arrows_cells]

    def names_in(self, column: Any) -> set[str] | None:
        """The distinct values of a column of text, and None for any other.

        They are those of the whole table as far as a part still knows them, so that all parts number them alike.
        """
        values = (value for value in self._all_of(column) if value is not None)
        return {first, *map(str, values)} if isinstance(first := next(values, None), str) else None

    def _all_of(self, column: Any) -> Iterator[Any]:
        for row in range(len(self.users)):
            try:
                yield self.cells([column], [row])[0][0]
            except Exception:
                # A bad row is reported in its turn.
                continue

    def has_lost_its_whole(self, column: Any) -> bool:
        """Whether it is plainly a part of a table whose other names it cannot know."""
        return False

    def may_mix_types(self, column: Any) -> bool:
        """Whether the cells of a column, which are at hand, must all be seen to know their type."""
        return False

    def named_classes(self, column: Any) -> list[str]:
        """The names that the table gives the numbers of a column."""
        return []

    def image_columns(self) -> list[Any]:
        """Those that the table declares as such."""
        return []


def has_no_code(sequence: Any) -> bool:
    """Whether indexing it only gives what it holds in memory."""
    return type(sequence) in (list, tuple, np.ndarray) or _is_instance(sequence, "pandas", "Series")


def fetch_items(sequence: Any, indices: list[int]) -> list[Any]:
    # A Series would take an index for one of its own labels.
    sequence = getattr(sequence, "iloc", sequence)
    fetch_many = getattr(sequence, "__getitems__", None)
    return list(fetch_many(indices)) if fetch_many else [sequence[index] for index in indices]


class Dicts(Table):
    """A sequence whose items are mappings. One with `bytes` or a `path` is itself its `image`."""

    def __init__(self, sequence: Any, first: Mapping[Any, Any]) -> None:
        is_image = ("bytes" in first or "path" in first) and "image" not in (str(key).strip().lower() for key in first)
        super().__init__(sequence, [*first, *(["image"] if is_image else [])])
        self._is_image = is_image
        self.runs_users_code = not has_no_code(sequence)

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        items = fetch_items(self.users, rows)
        return [items if self._is_image and name == "image" else [item.get(name) for item in items] for name in columns]

    def may_mix_types(self, column: Any) -> bool:
        return not self.runs_users_code


class _Arrow(Table):
    def __init__(self, table: Any) -> None:
        super().__init__(table, table.column_names)

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        # `take` would first join all chunks of a column.
        return [self._values(name, [self.users.column(name)[row] for row in rows]) for name in columns]

    def names_in(self, column: Any) -> set[str] | None:
        values = self.users.column(column)
        return _arrow.names_in(values) if _arrow.is_text(values) else None


class _HuggingFace(Table):
    def __init__(self, table: Any) -> None:
        super().__init__(table, table.column_names)
        self._selections: dict[tuple[Any, ...], Any] = {}

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        distinct = tuple(dict.fromkeys(columns))
        if distinct not in self._selections:
            # In this format it decodes no image, and touches no other column.
            self._selections[distinct] = self.users.with_format("arrow").select_columns(list(distinct))
        found = self._selections[distinct][rows]
        return [self._values(name, found.column(name)) for name in columns]

    def names_in(self, column: Any) -> set[str] | None:
        # Beneath a selection lie all rows, and beneath a run of neighbours at least the files that it was cut from.
        values = self.users.data.column(column)
        if not _arrow.is_text(values):
            return None
        names = _arrow.names_in(values)
        in_files = {name for stored in self._stored(column) for name in _arrow.names_in(stored)}
        return in_files if names <= in_files else names

    def _stored(self, column: Any) -> Iterator[Any]:
        pyarrow = sys.modules["pyarrow"]
        for file in {shard for named in self.users.cache_files for shard in _whole_set(Path(named["filename"]))}:
            table = pyarrow.ipc.open_stream(pyarrow.memory_map(str(file))).read_all()
            if column in table.column_names and _arrow.is_text(table.column(column)):
                yield table.column(column)

    def named_classes(self, column: Any) -> list[str]:
        return list(getattr(self.users.features[column], "names", []))

    def image_columns(self) -> list[Any]:
        return [name for name, feature in self.users.features.items() if type(feature).__name__ == "Image"]


def _whole_set(file: Path) -> list[Path]:
    """All shards of a stored data set, of which a run of rows names only those that it touches."""
    shard = re.fullmatch(r"(.*-)\d+(-of-\d+\.arrow)", file.name)
    return list(file.parent.glob(f"{glob.escape(shard[1])}[0-9]*{shard[2]}")) if shard else [file]


class _Transformed(Table):
    """A `datasets.Dataset` with a transform of its own, which gets decoded images and runs in Python."""

    runs_users_code = True

    def __init__(self, table: Any) -> None:
        first = table[[0]] if len(table) else {}
        super().__init__(table, list(first))
        self._images = [name for name, cells in first.items() if is_of_pillow(cells[0])] or [
            name for name, cells in first.items() if getattr(cells[0], "ndim", 0) == 3
        ]
        self._stored = _HuggingFace(table)

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        found = self.users[rows]
        return [list(found[name]) for name in columns]

    def named_classes(self, column: Any) -> list[str]:
        """The stored names hold only if the transform leaves the labels alone."""
        if column not in self._stored.columns or not (names := self._stored.named_classes(column)):
            return []
        rows = list(range(0, len(self.users), len(self.users) // 16 + 1))
        return names if self.cells([column], rows) == self._stored.cells([column], rows) else []

    def image_columns(self) -> list[Any]:
        return self._images


def _hugging_face(table: Any) -> Table:
    return _Transformed(table) if table.format["type"] == "custom" else _HuggingFace(table)


class _Pandas(Table):
    def __init__(self, table: Any) -> None:
        super().__init__(table, table.columns)
        self.refresh()

    def refresh(self) -> None:
        self._arrays = {name: column.array for name, column in self.users.items()}

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        is_missing = sys.modules["pandas"].isna
        found = [[self._arrays[column][row] for row in rows] for column in columns]
        return [[None if is_missing(cell) is True else cell for cell in cells] for cells in found]

    def names_in(self, column: Any) -> set[str] | None:
        values = getattr(self._arrays[column], "categories", self.users[column]).dropna().unique()
        if not len(values) or not isinstance(values[0], str):
            return None
        arrow = self._in_arrow(column)
        return {*map(str, values)} if arrow is None else _arrow.names_in(arrow)

    def _in_arrow(self, column: Any) -> Any:
        array = self._arrays[column]
        return array.__arrow_array__() if getattr(array.dtype, "storage", None) == "pyarrow" else None

    def has_lost_its_whole(self, column: Any) -> bool:
        index = self.users.index
        if hasattr(self._arrays[column], "categories") or index.dtype.kind not in "iu":
            return False
        arrow = self._in_arrow(column)
        known = len(index) if arrow is None else sum(map(len, _arrow.chunks_before_slicing(arrow)))
        # Rows may be counted from 1.
        return bool(index.max() > known)

    def may_mix_types(self, column: Any) -> bool:
        return bool(self.users[column].dtype == object)


class _Polars(Table):
    def __init__(self, table: Any) -> None:
        super().__init__(table, table.columns)

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        return [[column[row] for row in rows] for column in map(self.users.get_column, columns)]

    def names_in(self, column: Any) -> set[str] | None:
        values = self.users.get_column(column).drop_nulls()
        if _is_instance(values.dtype, "polars", "Enum"):
            return set(values.dtype.categories)
        return set(values.unique()) if len(values) and isinstance(values[0], str) else None


_KINDS: list[tuple[str, str, Callable[[Any], Table]]] = [
    ("datasets", "Dataset", _hugging_face),
    ("pyarrow", "Table", _Arrow),
    ("pyarrow", "RecordBatch", _Arrow),
    ("pandas", "DataFrame", _Pandas),
    ("polars", "DataFrame", _Polars),
]

_NEAR_MISSES = [
    ("datasets", "DatasetDict", "choose a split, such as source['train']"),
    ("datasets", "IterableDataset", "it cannot be read by index, so load it without streaming=True"),
    ("polars", "LazyFrame", "call its collect()"),
]


def _is_instance(value: object, module: str, name: str) -> bool:
    # A project's own folder is often named `datasets` too.
    kind = getattr(sys.modules.get(module), name, None)
    is_the_librarys = isinstance(kind, type) and (module != "datasets" or hasattr(sys.modules[module], "load_dataset"))
    return is_the_librarys and isinstance(value, kind)  # type: ignore[arg-type]


def as_table(source: object) -> Table | None:
    for module, name, advice in _NEAR_MISSES:
        if _is_instance(source, module, name):
            raise TypeError(f"source is a {name}; {advice}")
    return next((kind(source) for module, name, kind in _KINDS if _is_instance(source, module, name)), None)
