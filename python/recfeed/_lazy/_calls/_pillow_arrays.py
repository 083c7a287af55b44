"""From a lazy image of Pillow's to an array, and back. The wrappers join those of Pillow's other calls."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image, JpegImagePlugin, MpoImagePlugin

from .._array import LazyArray, content_of, new_array, rendered
from .._cells import Content
from .._fetch import current
from .._picture import require
from .._record import MODES, Record, image_of
from .._wrapping import Swap
from ._numpy import CONVERSIONS
from ._pillow import LIBRARY, loaded, record_of

__all__ = ["LIBRARY"]

_INTERFACE: Any = vars(Image.Image)["__array_interface__"]


def _array_of(record: Record) -> Any:
    trail = *record.trail, lambda core: np.asarray(image_of(core))
    return new_array(
        Content(record.picture, trail, "uint8", "yxc" if record.bands == 3 else "yx", renders_on_demand=True)
    )


def _stand_in_for(image: Any, is_copy: bool) -> Any:
    fetch, record = current.fetch, record_of(image)
    require(fetch is not None and fetch.permit.arrays())
    array = _array_of(record)
    # Without a copy, NumPy shows the bytes that Pillow has made.
    array.flags.writeable = is_copy
    return array


for _kind in Image.Image, JpegImagePlugin.JpegImageFile, MpoImagePlugin.MpoImageFile:
    CONVERSIONS[_kind] = _stand_in_for


def _interface(real: Callable[..., Any], image: Any) -> Any:
    """NumPy itself is making an array, which is real. From now on `np.array` may make stand-ins."""
    fetch = current.fetch
    if fetch is None or (record := loaded(image)) is None:
        return NotImplemented
    fetch.permit.arrays()
    require(not record.picture.is_as_decoded())
    pixels = rendered(_array_of(record))
    return {"version": 3, "data": pixels.tobytes(), "shape": pixels.shape, "typestr": "|u1"}


LIBRARY.further_swaps = lambda: [
    Swap(Image.Image, "__array_interface__", _INTERFACE, property(LIBRARY.wrapper(_INTERFACE.fget, _interface)))
]


@LIBRARY.wraps("PIL.Image:fromarray")
def _image_of_array(real: Callable[..., Any], obj: Any, mode: Any = None) -> Any:
    if type(obj) is not LazyArray:
        return NotImplemented
    content = content_of(obj)
    require(content.dtype == "uint8" and not content.patches and mode in (None, MODES[content.picture.channels]))
    # A grey image goes on showing the array's memory, and so any later change to it.
    require(
        content.axes == "yxc" and content.picture.channels == 3 or content.axes == "yx" and not obj.flags.c_contiguous
    )
    return image_of(Record(content.picture, (*content.trail, lambda numbers: real(numbers).im)))
