"""Turns RecordIO files into training batches. `recfeed.mxnet` offers the same under MXNet's names."""

from . import transforms
from ._fallback import set_fallback_decoder
from ._keypoints import Keypoints
from ._loading._data_loader import DataLoader
from ._loading._image_batch import ImageBatch
from ._loading._images import ImageLoader, decode
from ._loading._loader import BadSample, Rows, Stats
from ._mix import Mix
from ._recfeed import Error, __version__
from ._records import Header, Reader, Writer
from ._shapes import Shapes
from ._sources._blend import Blend

__all__ = [
    "BadSample",
    "Blend",
    "DataLoader",
    "Error",
    "Header",
    "ImageBatch",
    "ImageLoader",
    "Keypoints",
    "Mix",
    "Reader",
    "Rows",
    "Shapes",
    "Stats",
    "Writer",
    "__version__",
    "decode",
    "set_fallback_decoder",
    "transforms",
]
