"""Opens whatever `source` is: paths, a sequence or a table."""

import mimetypes
import os
from collections.abc import Callable, Mapping, Sized
from typing import Any, NamedTuple

from .. import _arguments as takes
from .. import _recfeed
from ._items import IMAGE, LABEL, Items, SequenceItems, TableItems
from ._places import Places, absolute
from ._tables import Dicts, as_table
from ._turns import turns_at

_PATHS = takes.Kind("a path, a list of paths, a sequence of images or a table", takes.PATHS.convert)


class Paths(NamedTuple):
    paths: list[str]
    # Of Parquet files.
    image_column: str | None
    # Of those, where an empty one means that there is none, or of tar shards.
    label_field: str | None

    def fixed(self, places: Places) -> "Paths":
        """They lead to the same files later, and in another process."""
        return self._replace(paths=[_recfeed.pinned(absolute(path), places) for path in self.paths])


def _is_sequence(source: Any) -> bool:
    is_one_thing = isinstance(source, (str, bytes, os.PathLike, Mapping))
    return not is_one_thing and isinstance(source, Sized) and hasattr(source, "__getitem__") and len(source) > 0


def _first_item(sequence: Any) -> Any:
    try:
        with turns_at(sequence):
            return getattr(sequence, "iloc", sequence)[0]
    except Exception:
        # A bad first item is reported in its turn.
        return None


def _names_files(first: Any) -> bool:
    """Whether an item names record files or their like, and not an image."""
    if isinstance(first, (str, os.PathLike)):
        return not (mimetypes.guess_type(first, strict=False)[0] or "").startswith("image/") or os.path.isdir(first)
    return isinstance(first, bytes) and os.path.exists(first)


def paths_or_items(
    source: Any,
    root: str | None,
    image_column: Any,
    label_column: Any,
    is_thread_safe: bool = False,
    is_in_blend: bool = False,
) -> Paths | Items:
    folder = os.path.abspath(root or "")
    table = as_table(source)
    has_items = table is None and _is_sequence(source)
    first = _first_item(source) if has_items else None
    if isinstance(first, Mapping):
        table = Dicts(source, first)
    if table is not None:
        return TableItems(table, folder, image_column, label_column, is_thread_safe)
    has_items = has_items and not _names_files(first)
    if has_items:
        if not is_in_blend and (image_column is not IMAGE or label_column is not LABEL):
            raise ValueError(f"image_column and label_column go with a table, but source is a {type(source).__name__}")
        return SequenceItems(source, folder, is_thread_safe)
    return Paths(
        _PATHS.take("source", source),
        None if image_column is IMAGE else takes.TEXT.take("image_column", image_column),
        None if label_column is LABEL else takes.TEXT.or_none().take("label_column", label_column) or "",
    )


def open_source(
    source: Paths | Items, places: Places, lend: Callable[[Any], Any] = lambda items: items, is_in_blend: bool = False
) -> _recfeed.Source:
    if isinstance(source, Paths):
        return _recfeed.Source.open(source.paths, places, source.image_column, source.label_field, is_in_blend)
    return _recfeed.Source.of_items(lend(source))
