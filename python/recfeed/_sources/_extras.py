"""The bytes of extras as Python's values, and the cells of a table as such bytes."""

import decimal
import json
import os
from typing import Any


def _whole_number(content: bytes) -> int:
    """It may be written as `3.0`."""
    return int(decimal.Decimal(content.decode("utf-8-sig").strip()))


def _as_named(name: str, content: bytes) -> Any:
    """As WebDataset decodes a field, but that it never loads a pickle. The row of a bad sample has no content."""
    kind = name.rpartition(".")[2]
    if name in ("key", "path"):
        return os.fsdecode(content)
    if kind in ("txt", "text"):
        return content.decode("utf-8-sig")
    if kind in ("json", "jsn", "cls", "cls2", "index", "inx", "id"):
        return (json.loads if kind.startswith("js") else _whole_number)(content) if content else None
    return content


def decoded_extra(name: str, form: str, content: bytes) -> Any:
    if form == "json":
        return json.loads(content, object_hook=_bytes_or_struct) if content else None
    value = _as_named(name, content)
    return value.decode() if form == "text" and isinstance(value, bytes) else value


def as_json(cell: Any) -> str:
    """As a cell of a Parquet table comes. What JSON has no form for becomes its text."""

    def plainer(value: Any) -> Any:
        if isinstance(value, bytes):
            return {"$bytes": value.hex()}
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return json.dumps(cell, default=plainer)


def _bytes_or_struct(fields: dict[str, Any]) -> Any:
    return bytes.fromhex(fields["$bytes"]) if list(fields) == ["$bytes"] else fields
