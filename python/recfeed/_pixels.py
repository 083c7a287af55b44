"""Arrays, tensors and Pillow's images as files without loss or compression, which the engine reads like any other."""

import io
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TUPLE_TYPES = {1: "GRAYSCALE", 2: "GRAYSCALE_ALPHA", 3: "RGB", 4: "RGB_ALPHA"}
# A resize leaves floats a little outside of their range.
_OVERSHOOT = 0.1
# The modes of Pillow's that NumPy gets with their meaning.
_PLAIN_MODES = ("L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B")


def is_of_pillow(value: object) -> bool:
    module = sys.modules.get("PIL.Image")
    return module is not None and isinstance(value, module.Image)


def are_pixels(value: Any) -> bool:
    is_nested = isinstance(value, list) and len(value) > 0 and isinstance(value[0], (list, np.ndarray))
    # pandas has Arrow's nested lists as arrays of arrays.
    has_rows = getattr(value, "ndim", 0) > 1 or (isinstance(value, np.ndarray) and value.dtype == object)
    return is_of_pillow(value) or is_nested or has_rows or hasattr(value, "to_list")


def image_as_file(pixels: Any, white: int | None) -> bytes:
    return _as_file(pixels, lambda array: _levels_of_image(array, white))


def mask_as_file(pixels: Any) -> bytes:
    return _as_file(pixels, _levels_of_mask)


def _as_file(pixels: Any, levels_of: Callable[[NDArray[Any]], NDArray[Any]]) -> bytes:
    if is_of_pillow(pixels):
        if pixels.mode in ("1", "P") or (pixels.mode in ("L", "RGB") and "transparency" in pixels.info):
            pixels.save(file := io.BytesIO(), "PNG", compress_level=0, exif=b"")
            return file.getvalue()
        if pixels.mode not in _PLAIN_MODES:
            pixels = pixels.convert("RGBA" if pixels.mode.endswith(("A", "a")) and pixels.mode != "LAB" else "RGB")
    array = channels_last(pixels)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"its pixels are of the type {array.dtype}, but must be numbers")
    is_stored_as_it_is = array.dtype.kind == "u" and array.dtype.itemsize <= 2
    levels = array.astype(array.dtype.newbyteorder(">"), copy=False) if is_stored_as_it_is else levels_of(array)
    height, width, channels = levels.shape
    head = f"P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {channels}\nMAXVAL {np.iinfo(levels.dtype).max}\n"
    return f"{head}TUPLTYPE {_TUPLE_TYPES[channels]}\nENDHDR\n".encode() + levels.tobytes()


def _array(pixels: Any) -> NDArray[Any]:
    if hasattr(pixels, "detach"):
        tensor = pixels.detach().cpu()
        return np.asarray(tensor.float() if tensor.is_floating_point() else tensor)
    array = np.asarray(pixels.to_list() if hasattr(pixels, "to_list") else pixels)
    return np.stack([*map(_array, array)]) if array.dtype == object and array.ndim > 0 else array


def channels_last(pixels: Any) -> NDArray[Any]:
    """Where both ends could be the channels, those of a tensor come first, and those of anything else last."""
    array = _array(pixels)
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and len(array) in (1, 3, 4) and (hasattr(pixels, "detach") or array.shape[2] > 4):
        array = array.transpose(1, 2, 0)
    if array.ndim != 3 or array.shape[2] > 4 or array.size == 0:
        raise ValueError(
            f"its pixels have the shape {array.shape}, but must have a height and a width, with 1, 3 or 4 channels "
            "before or after them"
        )
    return array


def _levels_of_image(array: NDArray[Any], white: int | None) -> NDArray[np.uint8]:
    """The type and `white` tell the scale, and never the values, which would make dark images as bright as others."""
    kind = array.dtype.kind
    full = 1 if kind == "b" else white or (1 if kind == "f" else 255)
    least, most = float(array.min()), float(array.max())
    margin = _OVERSHOOT * full if kind == "f" else 0
    if not (least >= -margin and (white is not None or most <= full + margin)):
        raise ValueError(
            f"its pixels run from {least:g} to {most:g}, but those of {array.dtype} must run from 0 to {full}; give "
            "another value of full brightness as `white`, and leave normalising to the loader's steps"
        )
    return np.asarray(np.rint(np.clip(array * np.float32(255 / full), 0, 255)), np.uint8)


def _levels_of_mask(array: NDArray[Any]) -> NDArray[Any]:
    least, most = array.min(), array.max()
    if not (least >= 0 and most <= 65535 and (array.dtype.kind != "f" or (array == np.rint(array)).all())):
        raise ValueError(f"its mask runs from {least} to {most}, but must hold whole numbers from 0 to 65535")
    return array.astype(np.uint8 if most <= 255 else ">u2")
