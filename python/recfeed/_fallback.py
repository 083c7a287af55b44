"""Decodes the formats that the engine does not: with the user's function, or else with Pillow and its plug-ins."""

import contextlib
import functools
import importlib
import io
import threading
from collections.abc import Callable
from typing import Any

from . import _arguments as takes
from ._pixels import channels_last, image_as_file, is_of_pillow

_ORIENTATION = 0x0112
_users_function: Callable[[bytes], Any] | None = None
# The engine asks for an image's shape and then for its pixels, on one thread.
_latest = threading.local()


def set_fallback_decoder(decode: Callable[[bytes], Any] | None) -> None:
    """Sets the decoder for the formats that recfeed does not decode itself, such as AVIF, HEIC and JPEG XL.

    `decode` gets the bytes of a file, on any thread. It returns an array, a tensor or an image of Pillow's, or None
    if it does not know the format. It holds for the whole process. Give None to go back to the default, which is
    Pillow with the plug-ins that are installed.
    """
    global _users_function
    _users_function = takes.FUNCTION.or_none().take("decode", decode)


@functools.cache
def _pillow() -> Any:
    for plug_in in ("pillow_avif", "pillow_jxl", "pillow_heif"):
        with contextlib.suppress(ImportError):
            getattr(importlib.import_module(plug_in), "register_heif_opener", lambda: None)()
    try:
        return importlib.import_module("PIL.Image")
    except ImportError:
        return None


def _open_with_pillow(encoded: bytes) -> Any:
    if (module := _pillow()) is None:
        return None
    module.init()
    # For PostScript, Pillow would run another program.
    formats = [name for name in module.ID if name != "EPS"]
    try:
        return module.open(io.BytesIO(encoded), formats=formats)
    except module.UnidentifiedImageError:
        return None


def _opened(encoded: bytes) -> Any:
    decode = _users_function or _open_with_pillow
    key, image = vars(_latest).pop("opened", (None, None))
    return image if key == (decode, encoded) else decode(encoded)


def shape(encoded: bytes, turns: bool, _white: int | None) -> tuple[int, int, int] | None:
    if (image := _opened(encoded)) is None:
        return None
    _latest.opened = (_users_function or _open_with_pillow, encoded), image
    if not is_of_pillow(image):
        height, width, channels = channels_last(image).shape
        return height, width, 4 if channels == 2 else channels
    width, height = image.size
    if turns and image.getexif().get(_ORIENTATION) in (5, 6, 7, 8):
        width, height = height, width
    has_alpha = image.mode != "LAB" and (image.mode.endswith(("A", "a")) or "transparency" in image.info)
    return height, width, 4 if has_alpha else 1 if image.mode != "P" and len(image.getbands()) == 1 else 3


def recoded(encoded: bytes, turns: bool, white: int | None) -> bytes | None:
    if (image := _opened(encoded)) is None:
        return None
    if turns and is_of_pillow(image):
        image = importlib.import_module("PIL.ImageOps").exif_transpose(image)
    return image_as_file(image, white)
