"""OpenCV's reading of JPEGs."""

import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from .._array import new_array
from .._cells import Content
from .._fetch import current
from .._orientation import PROBE, upright
from .._picture import SWAP_RED_AND_BLUE, Picture, require
from .._wrapping import Library

Real = Callable[..., Any]

LIBRARY = Library()

_JPEG_START = b"\xff\xd8\xff"
_LONGEST_FILE = 1 << 28
_PROBE = cv2.imencode(".jpg", PROBE)[1].tobytes()

# OpenCV 4.11 has added it.
_RGB = getattr(cv2, "IMREAD_COLOR_RGB", cv2.IMREAD_COLOR)
_OWN_CHANNELS = cv2.IMREAD_UNCHANGED, cv2.IMREAD_ANYCOLOR, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH

# OpenCV has read them when it was loaded.
_HAS_OWN_LIMITS = any(name.startswith("OPENCV_IO_MAX_IMAGE") for name in os.environ)

_imdecode = cv2.imdecode


def _decoded(data: bytes, flags: int) -> Any:
    return _imdecode(np.frombuffer(data, np.uint8), flags)


def _stand_in(data: bytes, flags: int) -> Any:
    fetch = current.fetch
    colours = flags if flags < 0 else flags & ~cv2.IMREAD_IGNORE_ORIENTATION
    require(type(flags) is int and colours in (cv2.IMREAD_GRAYSCALE, cv2.IMREAD_COLOR, _RGB, *_OWN_CHANNELS))
    if fetch is None or _HAS_OWN_LIMITS or not fetch.permit.arrays() or (source := fetch.open(data)) is None:
        return NotImplemented
    picture = Picture.of(source)
    has_colours = picture.channels == 3
    if colours not in _OWN_CHANNELS:
        picture = picture.with_channels(1 if colours == cv2.IMREAD_GRAYSCALE else 3)
    if has_colours and picture.channels == 3 and (colours != _RGB or _RGB == cv2.IMREAD_COLOR):
        picture = picture.then(SWAP_RED_AND_BLUE)
    if not flags & cv2.IMREAD_IGNORE_ORIENTATION:
        picture = upright(picture, data, _PROBE, lambda probe: _decoded(probe, cv2.IMREAD_GRAYSCALE))
    axes = "yxc" if picture.channels == 3 else "yx"
    return new_array(Content(picture, (lambda: _decoded(data, flags),), "uint8", axes))


def _is_recording() -> bool:
    return current.fetch is not None and current.fetch.is_recording


@LIBRARY.wraps("cv2:imread")
def _read(_: Real, filename: Any, flags: Any = cv2.IMREAD_COLOR) -> Any:
    # Reading the start of a pipe would take it away.
    require(_is_recording() and isinstance(filename, str | os.PathLike) and os.path.isfile(filename))
    with open(filename, "rb", buffering=0) as file:
        if file.read(len(_JPEG_START)) != _JPEG_START or file.seek(0, os.SEEK_END) > _LONGEST_FILE:
            return NotImplemented
        file.seek(0)
        data = file.readall()
    return _stand_in(data, flags)


@LIBRARY.wraps("cv2:imdecode")
def _decode(_: Real, buf: Any, flags: Any) -> Any:
    require(_is_recording() and isinstance(buf, np.ndarray) and buf.dtype == np.uint8 and buf.shape[1:] in ((), (1,)))
    return _stand_in(buf.tobytes(), flags) if buf[: len(_JPEG_START)].tobytes() == _JPEG_START else NotImplemented
