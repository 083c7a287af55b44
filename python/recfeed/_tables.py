"""Rows of the tables of datasets, pyarrow, pandas and Polars, none of which is imported here."""

import sys
from collections.abc import Callable, Sequence
from typing import Any


class Table:
    """Reads some cells at a time, so a table that is mapped into memory stays there."""

    def __init__(self, table: Any, columns: Sequence[Any]) -> None:
        self._table, self.columns = table, list(columns)

    def __len__(self) -> int:
        return len(self._table)

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        """For each column, the values of these rows as Python's own."""
        raise NotImplementedError

    def names_in(self, column: Any) -> list[str] | None:
        """The distinct values of a column of text, and None for any other."""
        raise NotImplementedError

    def named_classes(self, column: Any) -> list[str]:
        """The names that the table gives the numbers of a column."""
        return []

    def image_columns(self) -> list[Any]:
        """Those that the table declares as such."""
        return []


def _text_in_arrow(column: Any) -> list[str] | None:
    kind = getattr(column.type, "value_type", None) if hasattr(column.type, "index_type") else column.type
    if str(kind) not in ("string", "large_string", "string_view"):
        return None
    return [name for name in column.cast("large_string").unique().to_pylist() if name is not None]


class _Arrow(Table):
    def __init__(self, table: Any) -> None:
        super().__init__(table, table.column_names)

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        # `take` would first join all chunks of a column.
        return [[column[row].as_py() for row in rows] for column in map(self._table.column, columns)]

    def names_in(self, column: Any) -> list[str] | None:
        return _text_in_arrow(self._table.column(column))


class _HuggingFace(Table):
    def __init__(self, table: Any) -> None:
        # In this format it decodes no image.
        super().__init__(table.with_format("arrow"), table.column_names)

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        found = self._table[rows]
        return [found.column(column).to_pylist() for column in columns]

    def names_in(self, column: Any) -> list[str] | None:
        # Of all rows beneath a selection, so that the parts of a split number their classes alike.
        return _text_in_arrow(self._table.data.column(column))

    def named_classes(self, column: Any) -> list[str]:
        return list(getattr(self._table.features[column], "names", []))

    def image_columns(self) -> list[Any]:
        return [name for name, feature in self._table.features.items() if type(feature).__name__ == "Image"]


class _Pandas(Table):
    def __init__(self, table: Any) -> None:
        super().__init__(table, table.columns)
        self._arrays = {name: column.array for name, column in table.items()}

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        is_missing = sys.modules["pandas"].isna
        found = [[self._arrays[column][row] for row in rows] for column in columns]
        return [[None if is_missing(cell) is True else cell for cell in cells] for cells in found]

    def names_in(self, column: Any) -> list[str] | None:
        values = self._table[column].dropna()
        return [str(name) for name in values.unique()] if len(values) and isinstance(values.iloc[0], str) else None


class _Polars(Table):
    def __init__(self, table: Any) -> None:
        super().__init__(table, table.columns)

    def cells(self, columns: Sequence[Any], rows: list[int]) -> list[list[Any]]:
        return [[column[row] for row in rows] for column in map(self._table.get_column, columns)]

    def names_in(self, column: Any) -> list[str] | None:
        values = self._table.get_column(column).drop_nulls()
        return list(values.unique()) if len(values) and isinstance(values[0], str) else None


_KINDS: list[tuple[str, str, Callable[[Any], Table]]] = [
    ("datasets", "Dataset", _HuggingFace),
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
