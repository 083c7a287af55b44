import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arguments as takes
from . import _recfeed
from ._collate import walk
from ._following import FollowingLoader
from ._items import IMAGE, LABEL, DefaultName, Items, TableItems
from ._keypoints import Keypoints
from ._loader import Options, Rows, UsersOrder, apart_from_batch, rows_of
from ._mix import Mix
from ._pinning import pinned
from ._places import PathLike, Places, absolute
from ._ranks import seed_of_rank
from ._sources import decoded_extra, open_source, paths_or_items
from ._translate import Recipe, translate, translate_mix
from ._warnings import warn
from .transforms._base import NativeStep, checked_fields
from .transforms._flow import native_steps
from .transforms._ratio import with_ratio_kept_before_crops

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Steps of ours, of torchvision or of timm: one, or a list.
Steps = Any


_FLOAT32 = DefaultName("float32")

_BLOCKS = takes.Kind("True, False or 'blocks'", takes.choice("blocks").convert)

_CLASS = takes.whole(0, 2**32 - 1)


def _kept_classes(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return [[_CLASS.convert(old), _CLASS.convert(new)] for old, new in value.items()]
    return [_CLASS.convert(old) for old in (sorted(value) if isinstance(value, Set) else takes.items_of(value))]


def _keypoints(value: Any) -> dict[str, Any]:
    return checked_fields(value if isinstance(value, Keypoints) else Keypoints(takes.COUNT.convert(value)))


_SPEC_KINDS = {
    "preset": takes.choice("train", "val", "faces", "trivial", "deit", "dino", "adaface").or_none(),
    "dtype": takes.DTYPE,
    "layout": takes.choice("nchw", "nhwc", chw="nchw", hwc="nhwc"),
    "channels": takes.COUNT,
    "exif": takes.FLAG.or_none(),
    "tolerant": takes.FLAG,
    "max_pixels": takes.whole(1),
    "labels": takes.choice("auto", "none", "class", "all", "first", "detection"),
    "masks_by": takes.choice("name", "position"),
    "lossy_masks": takes.FLAG,
    "boxes_in_pixels": takes.FLAG.or_none(),
    "keypoints": takes.Kind("a recfeed.Keypoints, or the number of points", _keypoints).or_none(),
    "checkpoint_cache": takes.COUNT,
    "ignore_index": takes.whole(-(2**63), 2**63 - 1),
    "classes": takes.NAMES.or_none(),
    "extras": takes.NAMES.or_none(),
    "bgr": takes.FLAG,
    "reduce": takes.FLAG.or_none(),
    "repeats": takes.COUNT,
    "read_ahead": takes.COUNT.or_none(),
    "offset_labels": takes.FLAG.or_none(),
    "keep_classes": takes.Kind("a list of classes, or a dict of their new numbers", _kept_classes).or_none(),
    "per_class": takes.whole(1).or_none(),
}


def _spec(**options: object) -> dict[str, Any]:
    checked = {name: _SPEC_KINDS[name].take(name, value) for name, value in options.items()}
    return {name: value for name, value in checked.items() if value is not None}


def _recipe(place: str, steps: object) -> Recipe:
    recipe = translate(place, steps)
    return replace(recipe, steps=with_ratio_kept_before_crops(recipe.steps))


def _translate_views(views: object) -> dict[str, Recipe]:
    kind = takes.Kind("a list or a dict of lists of steps", takes.items_of)
    named = views.items() if isinstance(views, Mapping) else enumerate(kind.take("views", views))
    return {repr(key): _recipe(f"views[{key!r}]", steps) for key, steps in named}


def _follow_recipes(recipes: list[Recipe], spec: dict[str, Any], has_default_dtype: bool) -> None:
    """Gives the batch the dtype and the channels that the library's steps would have given."""
    dtypes, greys = {recipe.dtype or spec["dtype"] for recipe in recipes}, {recipe.is_grey for recipe in recipes}
    if len(greys) > 1 or (has_default_dtype and len(dtypes) > 1):
        raise ValueError("the views end in different dtypes or numbers of channels, but a batch has one of each")
    if has_default_dtype and dtypes:
        spec["dtype"] = dtypes.pop()
    if True in greys:
        spec["channels"] = 1


class _Work(NamedTuple):
    """What the user's steps and mix come to at one moment. They may change those objects between epochs."""

    recipe: Recipe | None
    views: dict[str, Recipe] | None
    mix: Mix | None

    @classmethod
    def of(cls, transforms: object, views: object, mix: object) -> "_Work":
        return cls(
            None if transforms is None else _recipe("transforms", transforms),
            None if views is None else _translate_views(views),
            None if mix is None else translate_mix(mix),
        )


class BesideJson(NamedTuple):
    source: _recfeed.Source
    places: Places
    masks: list[str]
    transforms: list[NativeStep] | None
    views: list[tuple[str, list[NativeStep]]] | None
    order: UsersOrder | None


@dataclass(frozen=True)
class ImageBatch:
    """Arrays or tensors that keep their memory for as long as they live. It unpacks as `data, labels`.

    With `views`, `data` and `masks` are lists or dicts. `labels` is int64 with one class for each image, or float32
    with a row for each, or None if there are none. `ids` are those in the records' headers. `extras` has a list for
    each name that was asked for.
    """

    data: Any
    labels: Any
    ids: NDArray[np.uint64]
    rows: Rows
    masks: Any = None
    extras: dict[str, list[Any]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.data, self.labels))

    def to(self, device: Any, non_blocking: bool = False) -> "ImageBatch":
        """A batch whose `data`, `labels` and `masks` are PyTorch's tensors on a device."""
        return self._with_tensors(lambda tensor: tensor.to(device=device, non_blocking=non_blocking))

    def pin_memory(self) -> "ImageBatch":
        """A batch whose `data`, `labels` and `masks` are PyTorch's tensors in pinned memory."""
        return self._with_tensors(pinned)

    def _with_tensors(self, change: Callable[[Any], Any]) -> "ImageBatch":
        import torch

        def changed(array: Any) -> Any:
            return (
                None if array is None else change(torch.from_numpy(array) if isinstance(array, np.ndarray) else array)
            )

        return replace(self, **{name: walk(getattr(self, name), changed) for name in ("data", "labels", "masks")})


class ImageLoader(FollowingLoader[ImageBatch]):
    """Augmented batches of images, made on threads that never take the GIL.

    `source` is one or more `.rec` files or tar shards, folders of them, globs or URLs; a folder of class folders; a
    `.lst`; a sequence of `(bytes or path, label)`; or a table. Paths in the last three are relative to `root`.
    Give a `preset`, `transforms` that make all images one size, or a list or dict of such
    `views`. The steps may be those of torchvision or timm. docs/python.md describes the other arguments.
    """

    # Training scripts look for a `set_epoch` on it, and take for granted that it is there.
    dataset: Any = None

    def __init__(
        self,
        source: PathLike | Sequence[PathLike] | Any,
        preset: Literal["train", "val", "faces", "trivial", "deit", "dino", "adaface"] | None = None,
        batch_size: int = 64,
        shuffle: bool | Literal["blocks"] | None = None,
        *,
        transforms: Steps | None = None,
        root: PathLike | None = None,
        dtype: Any = _FLOAT32,
        layout: Literal["nchw", "nhwc"] = "nchw",
        channels: int = 3,
        exif: bool | None = None,
        tolerant: bool = False,
        max_pixels: int = 1 << 29,
        labels: Literal["auto", "none", "class", "all", "first", "detection"] = "auto",
        checkpoint_cache: int = 256_000_000,
        views: Sequence[Steps] | Mapping[Any, Steps] | None = None,
        masks: PathLike | Sequence[PathLike] | None = None,
        ignore_index: int = 255,
        classes: Sequence[str] | None = None,
        extras: Sequence[str] | None = None,
        bgr: bool = False,
        mix: Mix | Any = None,
        repeats: int = 1,
        image_column: str = IMAGE,
        label_column: str | None = LABEL,
        index_folder: PathLike | None = None,
        cache: PathLike | None = None,
        cache_size: int | None = None,
        read_ahead: int | None = None,
        patience: float | None = None,
        reduce: bool | None = None,
        offset_labels: bool | None = None,
        keep_classes: Iterable[int] | Mapping[int, int] | None = None,
        per_class: int | None = None,
        masks_by: Literal["name", "position"] = "name",
        lossy_masks: bool = False,
        boxes_in_pixels: bool | None = None,
        keypoints: Keypoints | int | None = None,
        thread_safe: bool = False,
        **options: "Unpack[Options]",
    ) -> None:
        in_blocks = isinstance(shuffle, str) and _BLOCKS.take("shuffle", shuffle)
        spec, order = self._configure(
            batch_size,
            True if isinstance(shuffle, str) else shuffle,
            options,
            shuffles_by_default=preset not in (None, "val") or per_class is not None,
        )
        if in_blocks:
            spec["shuffle"] = in_blocks
        if self._stream_rank:
            spec["seed"] = seed_of_rank(spec.get("seed", 0), self._stream_rank)
        spec |= _spec(preset=preset, dtype=dtype, layout=layout, bgr=bgr, checkpoint_cache=checkpoint_cache)
        spec |= _spec(channels=channels, exif=exif, tolerant=tolerant, max_pixels=max_pixels)
        spec |= _spec(labels=labels, classes=classes, extras=extras, ignore_index=ignore_index)
        spec |= _spec(repeats=repeats, read_ahead=read_ahead, reduce=reduce)
        spec |= _spec(offset_labels=offset_labels, keep_classes=keep_classes, per_class=per_class)
        spec |= _spec(masks_by=masks_by, lossy_masks=lossy_masks, boxes_in_pixels=boxes_in_pixels, keypoints=keypoints)
        self._spec, self._has_default_dtype = spec, dtype is _FLOAT32
        self._users_work = transforms, views, mix
        work = _Work.of(*self._users_work)
        self._masks = [] if masks is None else takes.PATHS.take("masks", masks)
        self._places = Places.taken(root, index_folder, cache, cache_size, patience)
        is_thread_safe = takes.FLAG.take("thread_safe", thread_safe)
        given = paths_or_items(source, self._places.root, image_column, label_column, is_thread_safe)
        self._items = given if isinstance(given, Items) else None
        # A table's cells are Python's own values, so they need not pass through the engine.
        self._table_extras = None
        if isinstance(given, TableItems):
            if spec.get("extras"):
                self._table_extras = given.reader_of(spec.pop("extras"))
            if classes is None and given.may_number_apart():
                warn(
                    "the table is a part of a larger one, whose other classes it cannot know; if another part has "
                    "other classes, give all parts the same classes, or make the column categorical before the split"
                )
        self._source = open_source(given, self._places, self._lend)
        self._length = len(self._source)
        self._start_following(functools.partial(self._new_native, work), order, spec.get("last_batch"))
        self._masks, self._places = [*map(absolute, self._masks)], self._places.made_absolute()

    def _data_length(self) -> int:
        return self._length if self._items is None else self._items.current_length()

    def _follow(self, keeps_place: bool = True) -> None:
        if self._items is not None:
            self._items.refresh()
        work = _Work.of(*self._users_work)
        if (self._current_lengths(), repr(work)) != (self._lengths, self._described_work):
            self._replace_engine(functools.partial(self._new_native, work), keeps_place)

    def _new_native(self, work: _Work, order: UsersOrder | None) -> _recfeed.Loader:
        if self._items is not None and self._items.length != len(self._source):
            self._source = open_source(self._items, self._places, self._lend)
        spec = dict(self._spec)
        if work.mix is not None:
            spec["mix"] = {name: value for name, value in checked_fields(work.mix).items() if value is not None}
        recipes = [work.recipe] if work.recipe else list((work.views or {}).values())
        _follow_recipes(recipes, spec, self._has_default_dtype)
        if spec["dtype"] == "bfloat16" and not self._to_torch:
            raise ValueError("dtype is bfloat16, which NumPy lacks; give framework='torch'")
        beside = BesideJson(
            masks=self._masks,
            transforms=None if work.recipe is None else native_steps(work.recipe.steps, self._lend),
            views=None
            if work.views is None
            else [(name, native_steps(view.steps, self._lend)) for name, view in work.views.items()],
            order=order,
            source=self._source,
            places=self._places,
        )
        native, self._class_counter = _recfeed.image_loader(takes.to_json(spec), beside)
        views = self._users_work[1]
        self._view_keys = list(views) if isinstance(views, Mapping) else None
        self._classes, self._described_work = native.classes(), repr(work)
        return native

    @property
    def classes(self) -> list[str]:
        """The names of the classes, by label. It is empty if neither the source nor `classes` names them."""
        return self._classes

    @property
    def num_classes(self) -> int:
        """The number of named classes, or else one more than the highest label. For that, all labels are read once."""
        if self._is_closed:
            raise ValueError("the loader is closed")
        return self._class_counter.count()

    def _assemble(self, fetched: "_recfeed.Fetched") -> ImageBatch:
        arrays = {array.name: array for array in fetched.arrays}
        # Ids are often kept for a whole epoch, and a view of them would keep their images too.
        ids = arrays["ids"].memory.view(np.uint64).copy()
        extras = {name: self._extra(name, items, fetched.samples) for name, items in fetched.lists.items()}
        if self._table_extras:
            extras = self._table_extras(fetched.samples.indices)
        data, labels, masks = (self._field(name, arrays) for name in ("data", "labels", "masks"))
        return ImageBatch(data, labels, ids, rows_of(fetched.samples), masks, extras)

    def _extra(self, name: str, items: list[bytes], samples: "_recfeed.Samples") -> list[Any]:
        values = []
        for row, content in enumerate(items):
            try:
                values.append(decoded_extra(name, content))
            except (ValueError, RecursionError) as error:
                raise _recfeed.Error(f"{self._source.describe(samples.indices[row])}: its {name}: {error}") from None
        return values

    def close(self) -> None:
        super().close()
        # They hold files open.
        for name in ("_source", "_class_counter"):
            vars(self).pop(name, None)

    def _field(self, name: str, arrays: "dict[str, _recfeed.BatchArray]") -> Any:
        """One array, a list or dict of those of all views, or None."""
        if name in arrays:
            return self._typed(arrays[name])
        views = [self._typed(array) for key, array in arrays.items() if key.startswith(f"{name}.")]
        if not views:
            return None
        return views if self._view_keys is None else dict(zip(self._view_keys, views, strict=True))

    def _typed(self, array: "_recfeed.BatchArray") -> Any:
        memory = apart_from_batch(array.memory) if array.name.startswith("labels") else array.memory
        if array.dtype == "bfloat16":
            return self._array(memory, "int16", array.shape, "bfloat16")
        return self._array(memory, array.dtype, array.shape, "numpy")


def decode(
    encoded: bytes, transforms: Steps = (), *, seed: int = 0, channels: int = 3, exif: bool = True
) -> NDArray[np.uint8]:
    """One image as a new array of shape (height, width, channels). It releases the GIL."""
    decoder, steps = (
        takes.to_json(_spec(channels=channels, exif=exif)),
        native_steps(_recipe("transforms", transforms).steps),
    )
    return _recfeed.decode(takes.BYTES.take("encoded", encoded), decoder, steps, takes.COUNT.take("seed", seed))
