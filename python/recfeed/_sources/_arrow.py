"""What Arrow's columns hold: pixels, and names with those of the rows that a slice has left behind."""

import contextlib
import sys
from typing import Any

_OFFSET_WIDTHS = {"string": 4, "large_string": 8}


def image_in(cell: Any) -> Any:
    """Nested lists come as an array, without a Python number for each pixel."""
    cell = cell.value if hasattr(cell.type, "storage_type") and not hasattr(cell.type, "permutation") else cell
    if hasattr(cell, "to_numpy"):
        return cell.to_numpy()
    if not hasattr(getattr(cell.type, "value_type", None), "value_type") or not cell.is_valid:
        return cell.as_py()
    values, shape = cell.values, [len(cell)]
    while hasattr(values.type, "value_type"):
        lengths = values.value_lengths().unique().to_pylist()
        if len(lengths) != 1 or lengths[0] is None:
            raise ValueError(f"its rows of pixels have the lengths {lengths[:8]}, but must all have one")
        values, shape = values.flatten(), shape + lengths
    return values.to_numpy(zero_copy_only=False).reshape(shape)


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
