import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _arguments as takes
from .. import _recfeed
from .._mix import Mix
from .._sources._blend import Blend, BlendedSets
from .._sources._extras import decoded_extra
from .._sources._items import IMAGE, LABEL, DefaultName, Items, TableItems
from .._sources._opening import Paths, open_source, paths_or_items
from .._sources._places import PathLike, Places, absolute
from .._warnings import warn
from ..transforms._base import NativeStep, checked_fields
from ..transforms._flow import native_steps
from . import _image_options as option
from ._following import FollowingLoader
from ._image_batch import ImageBatch
from ._image_work import Work, follow_recipes, recipe_of
from ._loader import Options, UsersOrder, apart_from_batch, rows_of
from ._ranks import seed_of_rank

if TYPE_CHECKING:
    from typing_extensions import Unpack

# Steps of ours, of torchvision or of timm: one, or a list.
Steps = Any


_FLOAT32 = DefaultName("float32")

# The extras that the engine works out.
_FACTS = ("original_size", "crop_corner")

_BLOCKS = takes.Kind("True, False or 'blocks'", takes.choice("blocks").convert)


class BesideJson(NamedTuple):
    source: _recfeed.Source
    places: Places
    masks: list[str]
    transforms: list[NativeStep] | None
    views: list[tuple[str, list[NativeStep]]] | None
    order: UsersOrder | None


class ImageLoader(FollowingLoader[ImageBatch]):
    """Augmented batches of images, made on native threads that never take the GIL.

        for images, labels in ImageLoader("photos", "train", batch_size=64, framework="torch"):
            ...

    Each loop is one epoch of `ImageBatch`es. docs/python.md describes every argument in full.

    The images
        source: a folder of images; `.rec`, tar or Parquet files as paths, globs or URLs; a `.lst`; a sequence of
            `(image, label)`; a table; or a `Blend` of these.
        root: the folder in which the paths of a `.lst`, a sequence or a table start.
        image_column, label_column: the columns of a table. `label_column` may also name a shard's field.
        thread_safe: whether several threads may index your sequence at once.
        extras: further values for each row, such as "path", "txt" or a table's column.

    The steps
        preset: "train", "val", "trivial", "deit", "dino", "faces" or "adaface".
        transforms: a list of steps of recfeed, torchvision or timm, which must give all images one size.
        views: a list or dict of such lists, for several outputs of each image.
        shapes, crop, size_columns: batches by aspect ratio, where to cut, and the columns of height and width.
        mix, repeats: mixup and cutmix, and repeated augmentation.

    The batch
        batch_size, shuffle: the rows of one rank's batch, and True, False or "blocks".
        dtype, layout, channels, bgr: the form of `batch.data`.
        labels: "auto", "class", "all", "first", "detection" or "none".
        classes, offset_labels, keep_classes, per_class: number, merge, choose and balance the classes.

    Masks and boxes
        masks, mask_column, masks_by: where the masks are, and how they are paired with their images.
        mask_colors, ignore_index, lossy_masks: the class of each colour, that of padding, and whether JPEGs will do.
        boxes_in_pixels, keypoints: what the numbers of a detection label mean.

    Decoding
        exif, tolerant, max_pixels: whether to turn photos, whether to take cut JPEGs, and the largest image.
        background, white: the colour behind transparent pixels, and the value of full brightness in 16 bits.
        reduce: whether to decode large JPEGs at a smaller scale.
        checkpoint_cache: the most bytes that are kept on disk to decode JPEGs faster.

    Remote data
        cache, cache_size, read_ahead, patience, index_folder: see docs/remote.md.

    It also takes the options of `DataLoader`: seed, last_batch, sampler, batch_sampler, distributed, threads, prefetch,
    timeout, bad_samples, budget, framework and pin_memory.
    """

    # Training scripts look for a `set_epoch` on it, and take for granted that it is there.
    dataset: Any = None

    def __init__(
        self,
        source: PathLike | Sequence[PathLike] | Any,
        preset: option.Preset = None,
        batch_size: int = 64,
        shuffle: bool | Literal["blocks"] | None = None,
        *,
        transforms: Steps | None = None,
        root: PathLike | None = None,
        dtype: option.DType = _FLOAT32,
        layout: option.Layout = "nchw",
        channels: option.Count = 3,
        exif: option.FlagOrNone = None,
        tolerant: option.Flag = False,
        max_pixels: option.Positive = 1 << 29,
        labels: option.Labels = "auto",
        checkpoint_cache: option.CountOrNone = None,
        views: Sequence[Steps] | Mapping[Any, Steps] | None = None,
        masks: PathLike | Sequence[PathLike] | None = None,
        ignore_index: option.Int64 = 255,
        classes: option.NamesOrNone = None,
        extras: option.NamesOrNone = None,
        bgr: option.Flag = False,
        mix: Mix | Any = None,
        repeats: option.Count = 1,
        image_column: str = IMAGE,
        label_column: str | None = LABEL,
        index_folder: PathLike | None = None,
        cache: PathLike | None = None,
        cache_size: int | None = None,
        read_ahead: option.CountOrNone = None,
        patience: float | None = None,
        reduce: option.FlagOrNone = None,
        offset_labels: option.FlagOrNone = None,
        keep_classes: option.KeptClasses = None,
        per_class: option.PositiveOrNone = None,
        masks_by: option.MasksBy = "name",
        lossy_masks: option.Flag = False,
        boxes_in_pixels: option.FlagOrNone = None,
        keypoints: option.KeypointsOrNone = None,
        thread_safe: bool = False,
        background: option.ColourOrNone = None,
        white: option.WhiteOrNone = None,
        mask_column: option.TextOrNone = None,
        mask_colors: option.MaskColours = None,
        shapes: option.ShapesOrNone = None,
        crop: option.ShapeCrop = "center",
        size_columns: option.SizeColumns = None,
        **options: "Unpack[Options]",
    ) -> None:
        arguments = dict(locals())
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
        spec |= option.spec_of(ImageLoader.__init__, arguments)
        self._spec, self._has_default_dtype = spec, dtype is _FLOAT32
        self._users_work = transforms, views, mix
        work = Work.of(*self._users_work)
        self._masks = [] if masks is None else takes.PATHS.take("masks", masks)
        self._places = Places.taken(root, index_folder, cache, cache_size, patience)
        is_thread_safe = takes.FLAG.take("thread_safe", thread_safe)
        self._table_extras: Callable[[list[int]], dict[str, list[Any]]] | None = None
        given: Paths | Items | BlendedSets
        if isinstance(source, Blend):
            given = BlendedSets(source, self._places, image_column, label_column, is_thread_safe)
            spec["weights"] = given.weights or []
        else:
            given = paths_or_items(source, self._places.root, image_column, label_column, is_thread_safe)
        if isinstance(given, TableItems):
            self._read_beside_the_engine(given)
        if not isinstance(given, Paths):
            given.white = spec.get("white")
        self._items = None if isinstance(given, Paths) else given
        self._source = self._opened(given)
        self._length = len(self._source)
        self._start_following(functools.partial(self._new_native, work), order, spec.get("last_batch"))
        self._masks, self._places = [*map(absolute, self._masks)], self._places.made_absolute()

    def _read_beside_the_engine(self, table: TableItems) -> None:
        # A table's cells are Python's own values, so they need not pass through the engine.
        names = self._spec.pop("extras", [])
        self._spec["extras"] = [name for name in names if name in _FACTS and name not in table.columns]
        if columns := [name for name in names if name not in self._spec["extras"]]:
            self._table_extras = table.reader_of(columns)
        if "classes" not in self._spec and table.may_number_apart():
            warn(
                "the table is a part of a larger one, whose other classes it cannot know; if another part has "
                "other classes, give all parts the same classes, or make the column categorical before the split"
            )

    def _opened(self, given: Paths | Items | BlendedSets) -> _recfeed.Source:
        return (
            given.open(self._lend) if isinstance(given, BlendedSets) else open_source(given, self._places, self._lend)
        )

    def _data_length(self) -> int:
        return self._length if self._items is None else self._items.current_length()

    def _follow(self, keeps_place: bool = True) -> None:
        if self._items is not None:
            self._items.refresh()
        work = Work.of(*self._users_work)
        if (self._current_lengths(), repr(work)) != (self._lengths, self._described_work):
            self._replace_engine(functools.partial(self._new_native, work), keeps_place)

    def _new_native(self, work: Work, order: UsersOrder | None) -> _recfeed.Loader:
        if self._items is not None and self._items.length != len(self._source):
            self._source = self._opened(self._items)
        spec = dict(self._spec)
        if work.mix is not None:
            spec["mix"] = {name: value for name, value in checked_fields(work.mix).items() if value is not None}
        recipes = [work.recipe] if work.recipe else list((work.views or {}).values())
        follow_recipes(recipes, spec, self._has_default_dtype)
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
        extras: dict[str, Any] = {
            name: self._extra(name, items, fetched.samples) for name, items in fetched.lists.items()
        }
        if self._table_extras:
            extras |= self._table_extras(fetched.samples.indices)
        extras |= {name: self._typed(arrays[name]) for name in (*_FACTS, "set") if name in arrays}
        data, labels, masks = (self._field(name, arrays) for name in ("data", "labels", "masks"))
        return ImageBatch(data, labels, ids, rows_of(fetched.samples), masks, extras)

    def _extra(self, name: str, items: list[bytes], samples: "_recfeed.Samples") -> list[Any]:
        form = self._source.extra_form(name)
        values = []
        for row, content in enumerate(items):
            try:
                values.append(decoded_extra(name, form, content))
            except (ValueError, RecursionError) as error:
                raise _recfeed.Error(f"{self._source.describe(samples.indices[row])}: its {name}: {error}") from None
        return values

    def close(self) -> None:
        super().close()
        # They hold files open.
        for name in ("_source", "_class_counter"):
            vars(self).pop(name, None)
        if isinstance(vars(self).get("_items"), BlendedSets):
            self._items = None

    def _field(self, name: str, arrays: "dict[str, _recfeed.BatchArray]") -> Any:
        """One array, a list or dict of those of all views, or None."""
        if name in arrays:
            return self._typed(arrays[name])
        views = [self._typed(array) for key, array in arrays.items() if key.startswith(f"{name}.")]
        if not views:
            return None
        return views if self._view_keys is None else dict(zip(self._view_keys, views, strict=True))

    def _typed(self, array: "_recfeed.BatchArray") -> Any:
        memory = array.memory if array.name.startswith(("data", "masks")) else apart_from_batch(array.memory)
        if array.dtype == "bfloat16":
            return self._array(memory, "int16", array.shape, "bfloat16")
        return self._array(memory, array.dtype, array.shape, "numpy")


def decode(
    encoded: bytes,
    transforms: Steps = (),
    *,
    seed: int = 0,
    channels: option.Count = 3,
    exif: option.Flag = True,
    background: option.ColourOrNone = None,
    white: option.WhiteOrNone = None,
) -> NDArray[np.uint8]:
    """One image as a new array of shape (height, width, channels). It releases the GIL."""
    decoder = takes.to_json(option.spec_of(decode, locals()))
    steps = native_steps(recipe_of("transforms", transforms).steps)
    return _recfeed.decode(takes.BYTES.take("encoded", encoded), decoder, steps, takes.COUNT.take("seed", seed))
