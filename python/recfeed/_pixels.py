"""Arrays, tensors and Pillow's images as files without loss or compression, which the engine reads like any other."""

import io
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_TUPLE_TYPES = {1: "GRAYSCALE", 2: "GRAYSCALE_ALPHA", 3: "RGB", 4: "RGB_ALPHA"}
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


def as_file(pixels: Any, is_mask: bool = False) -> bytes:
    if is_of_pillow(pixels):
        if pixels.mode in ("1", "P") or (pixels.mode in ("L", "RGB") and "transparency" in pixels.info):
            pixels.save(file := io.BytesIO(), "PNG", compress_level=0, exif=b"")
            return file.getvalue()
        if pixels.mode not in _PLAIN_MODES:
            pixels = pixels.convert("RGBA" if pixels.mode.endswith(("A", "a")) and pixels.mode != "LAB" else "RGB")
    levels = _levels(channels_last(pixels), is_mask)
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


def _levels(array: NDArray[Any], is_mask: bool) -> NDArray[Any]:
    if array.dtype == np.uint8:
        return array
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return array.astype(">u2")
    if array.dtype.kind not in "biuf":
        raise TypeError(f"its pixels are of the type {array.dtype}, but must be numbers")
    least, most = array.min(), array.max()
    if not is_mask and array.dtype.kind in "bf" and least >= 0 and most <= 1:
        return np.asarray(np.rint(array * np.float32(255)), np.uint8)
    highest = 65535 if is_mask else 255
    if not (least >= 0 and most <= highest and (array.dtype.kind != "f" or (array == np.rint(array)).all())):
        others = "" if is_mask else ", floats from 0 to 1, or uint16; leave normalising to the loader's steps"
        raise ValueError(
            f"its pixels run from {least} to {most}, but must be whole numbers from 0 to {highest}{others}"
        )
    return array.astype(np.uint8 if most <= 255 else ">u2")
