"""Finds out whether a loader means nothing but what the native engine can do."""

import functools
import os
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Subset, default_collate

from .. import _recfeed
from .. import transforms as T
from .._arguments import ArgumentError
from .._translate import Recipe, translate
from .._translate._recipe import leaves
from ..transforms._flow import native_steps
from ._dataset import ImageDataset


class NotNative(Exception):
    """Its text says why, and what to change."""


@dataclass(frozen=True)
class ImageWork:
    """All that an engine is built from. An engine serves any loop whose work is equal."""

    source: _recfeed.Source | list[str]
    steps: list[Any]
    dtype: str
    channels: int
    threads: int
    timeout: float | None
    reduce: bool


@dataclass(frozen=True)
class ImageProof:
    work: ImageWork
    # The data sets that hold images, end to end, and where each starts.
    parts: list[Any]
    starts: list[int]
    # For each index of the loader's data set, the place among those.
    places: NDArray[np.int64]

    def finish(self, made: tuple[Any, list[list[float]]], places: list[int]) -> list[Any]:
        """The batch, from what the engine has made."""
        images, labels = made
        owners = (np.searchsorted(self.starts, places, "right") - 1).tolist()
        rows = zip(owners, places, labels, strict=True)
        targets = [_target(self.parts[owner], place - self.starts[owner], stored) for owner, place, stored in rows]
        return [images, default_collate(targets)]


def _target(part: Any, index: int, labels: list[float]) -> Any:
    if type(part) is ImageDataset:
        return part._target(index, labels)
    target = part.samples[index][1]
    return target if part.target_transform is None else part.target_transform(target)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise NotNative(otherwise)


def require_plain_batches(loader: Any) -> None:
    require(loader.batch_sampler is not None, "batch_size is None; give one")
    require(loader.collate_fn is default_collate, "collate_fn may do anything; do its work on the batch, in the loop")
    require(
        _only_seeds(loader.worker_init_fn), "worker_init_fn may do anything; native workers need no seeding, so drop it"
    )


def prove(loader: Any) -> ImageProof:
    parts: list[Any] = []
    places = _places(loader.dataset, parts)
    require(parts, "the data set is empty")
    require_plain_batches(loader)
    recipe, *others = map(_recipe, parts)
    steps = native_steps(recipe.steps)
    require(
        all(
            (native_steps(other.steps), other.dtype, other.is_grey) == (steps, recipe.dtype, recipe.is_grey)
            for other in others
        ),
        "the parts of the data set have different transforms; give them the same",
    )
    channels, timeout = 1 if recipe.is_grey else 3, loader.timeout or None
    work = ImageWork(
        _source(parts), steps, str(recipe.dtype), channels, loader.num_workers, timeout, bool(loader.reduce)
    )
    return ImageProof(work, parts, np.cumsum([0, *map(len, parts[:-1])]).tolist(), places)


def _places(dataset: Any, parts: list[Any]) -> NDArray[np.int64]:
    """It adds the data sets that hold images to `parts`, each once."""
    if type(dataset) is Subset:
        inner = _places(dataset.dataset, parts)
        indices = np.asarray(dataset.indices if len(dataset) else np.empty(0, np.int64))
        is_within = (
            indices.dtype.kind in "iu"
            and indices.ndim == 1
            and ((-len(inner) <= indices) & (indices < len(inner))).all()
        )
        require(is_within, "a Subset has indices that are no places in its data set")
        return np.asarray(inner[indices])
    if type(dataset) is ConcatDataset:
        each = [_places(inner, parts) for inner in dataset.datasets]
        require(
            np.cumsum([*map(len, each)]).tolist() == dataset.cumulative_sizes,
            "a part of a ConcatDataset has changed its length",
        )
        return np.concatenate(each)
    _check_part(dataset)
    if not any(part is dataset for part in parts):
        parts.append(dataset)
    start = sum(map(len, parts[: [part is dataset for part in parts].index(True)]))
    return np.arange(start, start + len(dataset), dtype=np.int64)


def _check_part(dataset: Any) -> None:
    require(
        not hasattr(dataset, "__getitems__"), f"{type(dataset).__qualname__} has a __getitems__, which may do anything"
    )
    if type(dataset) is ImageDataset:
        return
    folder: Any = sys.modules.get("torchvision.datasets.folder")
    require(
        folder and type(dataset) is folder.ImageFolder,
        f"the data set's class {type(dataset).__qualname__} may do anything; use torchvision's ImageFolder or "
        "recfeed.torch.ImageDataset, and no subclass",
    )
    uses_pillow = dataset.loader is folder.default_loader and sys.modules["torchvision"].get_image_backend() == "PIL"
    require(uses_pillow or dataset.loader is folder.pil_loader, "ImageFolder's loader may do anything; use its default")


def _only_seeds(function: Any) -> bool:
    """Lightning adds one of its own."""
    function = function.func if isinstance(function, functools.partial) else function
    name = f"{getattr(function, '__module__', '')}.{getattr(function, '__qualname__', '')}"
    return function is None or (name.startswith("lightning") and name.endswith(".seed.pl_worker_init_function"))


def _recipe(part: Any) -> Recipe:
    require(callable(part.transform), "the data set has no transform; give one that ends in a tensor")
    try:
        recipe = translate("transform", part.transform)
    except ArgumentError as error:
        # The advice there is for ImageLoader.
        raise NotNative(f"{str(error).partition('; wrap it')[0]}; replace it, or do it on the batch") from None
    has_custom = any(
        type(step) is T.Custom or not type(step).__module__.startswith("recfeed.") for step in leaves(recipe.steps)
    )
    require(not has_custom, "transform has a step in Python")
    require(recipe.dtype, "transform does not end in a tensor; end it in ToTensor or ToImage")
    return recipe


def _source(parts: list[Any]) -> _recfeed.Source | list[str]:
    if any(type(part) is ImageDataset for part in parts):
        require(len(parts) == 1, "an ImageDataset is joined to another data set; give one ImageDataset all the files")
        source: _recfeed.Source = parts[0]._source
        return source
    paths = [os.fsdecode(path) for part in parts for path, _ in part.samples]
    has_tiff = any(path.lower().endswith((".tif", ".tiff")) for path in paths)
    require(not has_tiff, "there are TIFF files, which Pillow turns and converts in ways of its own")
    return paths
