import contextlib
import io
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from torch.utils.data import Dataset

from .. import _arguments as takes
from .. import _recfeed
from .._records import position
from .._sources._items import IMAGE, LABEL
from .._sources._opening import Paths, open_source, paths_or_items
from .._sources._places import PathLike, Places

_FUNCTION = takes.FUNCTION.or_none()


class ImageDataset(Dataset):
    """As torchvision's `ImageFolder`, over any source of `recfeed.ImageLoader`.

    An item is `transform` of an RGB image of Pillow's, and `target_transform` of its class, which is the first label.
    The images of a source without labels all have the class 0.
    """

    def __init__(
        self,
        source: PathLike | Sequence[PathLike] | Any,
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        *,
        root: PathLike | None = None,
        image_column: str = IMAGE,
        label_column: str | None = LABEL,
        index_folder: PathLike | None = None,
        cache: PathLike | None = None,
        cache_size: int | None = None,
        patience: float | None = None,
    ) -> None:
        self._places = Places.taken(root, index_folder, cache, cache_size, patience).made_absolute()
        given = paths_or_items(source, self._places.root, image_column, label_column)
        self._given = given.fixed(self._places) if isinstance(given, Paths) else given
        self.transform = _FUNCTION.take("transform", transform)
        self.target_transform = _FUNCTION.take("target_transform", target_transform)
        self.classes = self._source.classes()

    @cached_property
    def _source(self) -> _recfeed.Source:
        return open_source(self._given, self._places)

    @cached_property
    def targets(self) -> list[int]:
        """The class of each image. The first use reads all headers."""
        return [self._class(index, self._source.labels(index)) for index in range(len(self))]

    def __len__(self) -> int:
        return len(self._source)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        from PIL import Image

        index = position(index, len(self))
        encoded, labels = self._source.read(index)
        try:
            image = Image.open(io.BytesIO(encoded)).convert("RGB")
        except OSError as error:
            raise type(error)(f"{self._source.describe(index)}: {error}") from error
        target = self._target(index, labels)
        return image if self.transform is None else self.transform(image), target

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """A batch, whose remote samples are fetched together."""
        fetching = None
        # A subclass may give its indices another meaning.
        with contextlib.suppress(IndexError, TypeError):
            fetching = self._source.fetch_ahead([position(index, len(self._source)) for index in indices])
        samples = [self[index] for index in indices]
        del fetching
        return samples

    @cached_property
    def _is_unlabelled(self) -> bool:
        return self._source.labels(0) is None and self._source.labels(len(self) - 1) is None

    def _class(self, index: int, labels: Sequence[float] | None) -> int:
        if labels is None and self._is_unlabelled:
            return 0
        if not labels or not float(labels[0]).is_integer():
            raise ValueError(f"{self._source.describe(index)}: its labels are {labels}, but a class is a whole number")
        return int(labels[0])

    def _target(self, index: int, labels: Sequence[float] | None) -> Any:
        # Programs relabel a data set by changing its `targets`.
        target = self.targets[index] if "targets" in vars(self) else self._class(index, labels)
        return target if self.target_transform is None else self.target_transform(target)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_source"}
