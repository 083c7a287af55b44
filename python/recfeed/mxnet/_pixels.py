"""The functions of `mx.image`. Random ones draw from Python's `random`, and in the order that MXNet does."""

import math
import random
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _arguments as takes
from .. import _recfeed
from .._loading._images import decode
from .._records import PathLike
from ..transforms import Filter, Kernel, Resize
from ..transforms._base import checked_fields
from ._errors import as_mxnet_errors
from .ndarray import NDArray, wrap

# Width and height.
Size = tuple[int, int]
# Left, top, width and height.
Box = tuple[int, int, int, int]

_RANDOM = 10
_TRIES = 10
_KERNELS: dict[int, Kernel] = {
    0: "nearest",
    1: "bilinear",
    2: "cubic",
    3: "area",
    4: "lanczos",
    9: "auto",
    _RANDOM: "random",
}
# By OpenCV's numbers.
_BORDERS = ("constant", "edge", "symmetric", "wrap", "reflect")


def mxnet_filter(interp: int) -> Filter:
    if interp not in _KERNELS:
        raise ValueError(f"the interpolation is {interp}, but must be one of {list(_KERNELS)}")
    return Filter(_KERNELS[interp], antialias=False)


def drawn(interp: int) -> int:
    return random.randint(0, 4) if interp == _RANDOM else interp


def saturated(numbers: Any, dtype: DTypeLike) -> Any:
    """Converts as OpenCV does: an integer type gets the nearest number that it holds."""
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(np.dtype(dtype).name)
        numbers = np.rint(np.nan_to_num(np.asarray(numbers, np.float64))).clip(limits.min, limits.max)
    return numbers.astype(dtype)


def image_of_numbers(image: Any) -> Any:
    array = np.asarray(image)
    if array.dtype.kind not in "iuf" or array.ndim not in (2, 3):
        raise ValueError(f"an image is numbers of shape (height, width, channels), not {array.dtype} of {array.shape}")
    return np.atleast_3d(array)


@as_mxnet_errors
def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True) -> NDArray:
    """Grey for `flag=0`. EXIF orientation is ignored, as in MXNet."""
    image = decode(buf, channels=3 if flag else 1, exif=False, white=65535)
    return wrap(image if to_rgb else np.ascontiguousarray(image[..., ::-1]))


@as_mxnet_errors
def imread(filename: PathLike, flag: int = 1, to_rgb: bool = True) -> NDArray:
    return imdecode(Path(filename).read_bytes(), flag, to_rgb)


@as_mxnet_errors
def imresize(src: Any, w: int, h: int, interp: int = 1) -> NDArray:
    """The result has the dtype of `src`."""
    image = image_of_numbers(src)
    if image.dtype == np.uint8 and image.shape[2] in (1, 3, 4):
        return wrap(Resize((h, w), mxnet_filter(interp))(image, None if interp == _RANDOM else 0))
    filter = takes.to_json(checked_fields(mxnet_filter(drawn(interp))))
    resized = _recfeed.resize_floats(
        image.astype(np.float64), takes.COUNT.take("w", w), takes.COUNT.take("h", h), filter
    )
    return wrap(saturated(resized, image.dtype))


@as_mxnet_errors
def resize_short(src: Any, size: int, interp: int = 2) -> NDArray:
    height, width, _ = image_of_numbers(src).shape
    size, short = takes.COUNT.take("size", size), max(min(height, width), 1)
    return imresize(src, size * width // short, size * height // short, interp)


def copyMakeBorder(
    src: Any, top: int, bot: int, left: int, right: int, type: int = 0, value: float = 0, values: Any = ()
) -> NDArray:
    """`type` is OpenCV's number of the border. A constant one is `value`, or has `values` for its channels."""
    image, mode = image_of_numbers(src), _BORDERS[takes.whole(0, 4).take("type", type)]
    sides: Any = ((top, bot), (left, right), (0, 0))
    if mode != "constant":
        return wrap(np.pad(image, sides, mode))  # type: ignore[call-overload]
    framed = np.pad(image, sides)
    colour = [*values, *[value] * image.shape[2]][: image.shape[2]]
    framed[...] = saturated(np.array(colour), image.dtype)
    framed[top : top + image.shape[0], left : left + image.shape[1]] = image
    return wrap(framed)


def scale_down(src_size: Size, size: Size) -> Size:
    """Shrinks `size` in proportion until it fits."""
    width, height = map(float, size)
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


def fixed_crop(src: Any, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2) -> NDArray:
    part = wrap(np.asarray(src)[y0 : y0 + h, x0 : x0 + w].copy())
    return part if size is None or tuple(size) == (w, h) else imresize(part, *size, drawn(interp))


def _size_of(src: Any) -> Size:
    return src.shape[1], src.shape[0]


def _crop_anywhere(src: Any, part: Size, size: Size, interp: int) -> tuple[NDArray, Box]:
    left, top = (random.randint(0, side - kept) for side, kept in zip(_size_of(src), part, strict=True))
    return fixed_crop(src, left, top, *part, size, interp), (left, top, *part)


def random_crop(src: Any, size: Size, interp: int = 2) -> tuple[NDArray, Box]:
    """An image that is too small gives its largest part of that shape, enlarged."""
    return _crop_anywhere(src, scale_down(_size_of(src), size), size, interp)


def center_crop(src: Any, size: Size, interp: int = 2) -> tuple[NDArray, Box]:
    """An image that is too small gives its largest part of that shape, enlarged."""
    part = scale_down(_size_of(src), size)
    left, top = ((side - kept) // 2 for side, kept in zip(_size_of(src), part, strict=True))
    return fixed_crop(src, left, top, *part, size, interp), (left, top, *part)


def random_size_crop(
    src: Any,
    size: Size,
    area: float | tuple[float, float],
    ratio: tuple[float, float],
    interp: int = 2,
    *,
    min_area: float | None = None,
) -> tuple[NDArray, Box]:
    """A number as `area` is the least share. If ten draws do not fit, it is `center_crop`."""
    area = area if min_area is None else min_area
    least, most = area if isinstance(area, (tuple, list)) else (area, 1.0)
    width, height = _size_of(src)
    for _ in range(_TRIES):
        pixels = random.uniform(least, most) * (width * height)
        stretch = math.exp(random.uniform(*map(math.log, ratio)))
        part = round(math.sqrt(pixels * stretch)), round(math.sqrt(pixels / stretch))
        if 0 < part[0] <= width and 0 < part[1] <= height:
            return _crop_anywhere(src, part, size, interp)
    return center_crop(src, size, interp)


def as_floats(src: Any) -> Any:
    array = np.asarray(src)
    return array if array.dtype.kind == "f" else array.astype(np.float32)


def color_normalize(src: Any, mean: Any, std: Any = None) -> NDArray:
    """As in MXNet, an array of floats is changed in place."""
    image = as_floats(src)
    image -= np.asarray(0 if mean is None else mean, image.dtype)
    image /= np.asarray(1 if std is None else std, image.dtype)
    return wrap(image)
