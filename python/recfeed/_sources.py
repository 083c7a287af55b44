"""Opens whatever `source` is: paths, a sequence or a table."""

import json
import mimetypes
import os
from collections.abc import Callable, Mapping, Sized
from typing import Any

from . import _arguments as takes
from . import _recfeed
from ._items import IMAGE, LABEL, SequenceItems, TableItems
from ._places import Places
from ._tables import as_table

_PATHS = takes.Kind("a path, a list of paths, a sequence of images or a table", takes.PATHS.convert)


def _names_files(source: Any) -> bool:
    """Whether it names record files or their like, and not images."""
    if isinstance(source, (str, bytes, os.PathLike)) or not (
        isinstance(source, Sized) and hasattr(source, "__getitem__")
    ):
        return True
    if isinstance(source, Mapping) or len(source) == 0:
        return True
    try:
        first = getattr(source, "iloc", source)[0]
    except Exception:
        # A bad first item is reported in its turn.
        return False
    if isinstance(first, (str, os.PathLike)):
        return not (mimetypes.guess_type(first, strict=False)[0] or "").startswith("image/") or os.path.isdir(first)
    return isinstance(first, bytes) and os.path.exists(first)


def paths_or_items(
    source: Any, root: str | None, image_column: Any, label_column: Any
) -> list[str] | SequenceItems | TableItems:
    folder = os.path.abspath(root or "")
    if (table := as_table(source)) is not None:
        return TableItems(table, folder, image_column, label_column)
    if image_column is not IMAGE or label_column is not LABEL:
        raise ValueError(f"image_column and label_column go with a table, but source is a {type(source).__name__}")
    return _PATHS.take("source", source) if _names_files(source) else SequenceItems(source, folder)


def open_source(
    source: list[str] | SequenceItems | TableItems, places: Places, lend: Callable[[Any], Any] = lambda items: items
) -> _recfeed.Source:
    if isinstance(source, list):
        return _recfeed.Source.open(source, places)
    return _recfeed.Source.of_items(source.length, lend(source), source.classes)


def decoded_extra(name: str, content: bytes) -> Any:
    """As WebDataset decodes a field, but that it never loads a pickle. The row of a bad sample has no content."""
    kind = name.rpartition(".")[2]
    if name in ("key", "path"):
        return os.fsdecode(content)
    if kind in ("txt", "text"):
        return content.decode("utf-8-sig")
    if kind in ("json", "jsn", "cls", "cls2", "index", "inx", "id"):
        return (json.loads if kind.startswith("js") else int)(content) if content else None
    return content
