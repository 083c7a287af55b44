"""The names in a text column of Arrow's, with those of the rows that a slice has left behind."""

import contextlib
import sys
from typing import Any

_OFFSET_WIDTHS = {"string": 4, "large_string": 8}


def is_text(column: Any) -> bool:
    kind = column.type.value_type if hasattr(column.type, "index_type") else column.type
    return str(kind) in ("string", "large_string", "string_view")


def names_in(column: Any) -> set[str]:
    return {name for chunk in chunks_before_slicing(column) for name in _distinct(chunk)} | _distinct(column)


def chunks_before_slicing(column: Any) -> list[Any]:
    return [*map(_whole, getattr(column, "chunks", [column]))]


def _distinct(values: Any) -> set[str]:
    return set(values.cast("large_string").unique().drop_null().to_pylist())


def _whole(chunk: Any) -> Any:
    """A dictionary declares all names, and a slice shares the buffers of the array that it was cut from."""
    if hasattr(chunk, "dictionary"):
        return chunk.dictionary
    pyarrow = sys.modules["pyarrow"]
    width = _OFFSET_WIDTHS.get(str(chunk.type))
    if width and (offsets := chunk.buffers()[1]) is not None and offsets.size // width - 1 > len(chunk):
        # Spare room at the end of a buffer holds no names.
        with contextlib.suppress(pyarrow.ArrowException):
            whole = pyarrow.Array.from_buffers(chunk.type, offsets.size // width - 1, chunk.buffers())
            whole.validate(full=True)
            return whole
    return chunk
