"""Gluon's image data sets. An item is `(image, label)`, or what `transform` makes of the two."""

import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..... import _recfeed
from ....._records import Header, PathLike
from ...._outside import outside
from ....image import imdecode, imread
from ....ndarray import array
from ..dataset import Dataset, RecordFileDataset

__getattr__ = outside(__name__)

Transform = Callable[[Any, Any], Any] | None


class ImageRecordDataset(RecordFileDataset):
    def __init__(self, filename: PathLike, flag: int = 1, transform: Transform = None) -> None:
        super().__init__(filename)
        self._flag, self._transform = flag, transform

    def __getitem__(self, idx: int) -> Any:
        header, encoded = Header.unpack(super().__getitem__(idx))
        item = imdecode(encoded, self._flag), header.label
        return self._transform(*item) if self._transform else item


class _ImageFiles(Dataset):
    def __init__(self, items: list[tuple[str, Any]], flag: int, transform: Transform) -> None:
        self.items, self._flag, self._transform = items, flag, transform
        self._working_directory = os.getcwd()

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, idx: int) -> Any:
        path, label = self.items[idx]
        item = imread(os.path.join(self._working_directory, path), self._flag), label
        return self._transform(*item) if self._transform else item


class ImageFolderDataset(_ImageFiles):
    """Each folder directly in `root` is a class. `synsets` has their names, and `items` each path and label."""

    def __init__(self, root: PathLike, flag: int = 1, transform: Transform = None) -> None:
        def listed(folder: Path, is_wanted: Callable[[Path], bool], wanted: str) -> list[Path]:
            paths = sorted((path for path in folder.iterdir() if not _recfeed.is_litter(path.name)), key=str)
            for path in filter(lambda path: not is_wanted(path), paths):
                warnings.warn(f"Ignoring {path}, which is not {wanted}.", stacklevel=3)
            return list(filter(is_wanted, paths))

        folders = listed(Path(root).expanduser(), Path.is_dir, "a directory")
        self.synsets = [folder.name for folder in folders]
        images = [
            listed(folder, lambda path: path.suffix.lower() in (".jpg", ".jpeg", ".png"), "an image")
            for folder in folders
        ]
        super().__init__([(str(path), label) for label, paths in enumerate(images) for path in paths], flag, transform)


class ImageListDataset(_ImageFiles):
    """`imglist` is a `.lst` path relative to `root`, or a list of `[labels..., path]`."""

    def __init__(
        self, root: PathLike = ".", imglist: PathLike | Sequence[Sequence[Any]] | None = None, flag: int = 1
    ) -> None:
        root = os.path.expanduser(root)
        if isinstance(imglist, (str, os.PathLike)):
            imglist = [[labels, path] for _, labels, path in _recfeed.read_list(os.path.join(root, imglist))]
        super().__init__(
            [(os.path.join(root, line[-1]), array(np.ravel(line[:-1]))) for line in imglist or ()], flag, None
        )
