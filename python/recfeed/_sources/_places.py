"""Where data lies, and how it is reached."""

import os
from typing import NamedTuple

from .. import _arguments as takes
from .. import _recfeed

PathLike = str | os.PathLike[str]


def absolute(path: PathLike) -> str:
    """What a path means now, whatever the working folder is later. A URL stays as it is."""
    text = os.fsdecode(path)
    if _recfeed.is_remote(text):
        return text
    # WebDataset joins shards so.
    first, joint, rest = text.partition(".tar::")
    return f"{os.path.abspath(first)}{joint}{absolute(rest)}" if joint else os.path.abspath(text)


class Places(NamedTuple):
    root: str | None = None
    index_folder: str | None = None
    cache: str | None = None
    cache_size: int | None = None
    patience: float | None = None

    @classmethod
    def taken(
        cls,
        root: object = None,
        index_folder: object = None,
        cache: object = None,
        cache_size: object = None,
        patience: object = None,
    ) -> "Places":
        folder = takes.PATH.or_none()
        cache_folder = folder.take("cache", cache)
        return cls(
            folder.take("root", root),
            folder.take("index_folder", index_folder),
            cache_folder and os.path.expanduser(cache_folder),
            takes.COUNT.or_none().take("cache_size", cache_size),
            takes.SECONDS.or_none().take("patience", patience),
        )

    def made_absolute(self) -> "Places":
        root, index_folder, cache = (None if folder is None else absolute(folder) for folder in self[:3])
        return self._replace(root=root, index_folder=index_folder, cache=cache)
