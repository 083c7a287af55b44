"""Pillow's calls, as ops."""

import functools
import io
import math
import operator
import sys
import weakref
from collections.abc import Callable
from typing import Any

from PIL import Image, ImageFilter, JpegImagePlugin, MpoImagePlugin

from ..._recfeed import Op
from .._fetch import current
from .._picture import Colour, Picture, require
from .._record import CURVES, Decoding, PixelAccess, Record, image_of, pending, whole_size
from .._wrapping import Library, Unstoppable

Real = Callable[..., Any]

LIBRARY = Library(
    *(f"PIL.Image:Image.{name}" for name in ("_new", "_crop", "getexif", "histogram", "reduce", "split", "tobytes")),
    *(f"PIL.Image:{name}" for name in ("new", "merge", "_getdecoder")),
    *(f"PIL.ImageFile:ImageFile.{name}" for name in ("load_prepare", "load_end")),
    *(f"PIL.JpegImagePlugin:JpegImageFile.{name}" for name in ("_open", "load_read", "draft")),
    "PIL.ImageFilter:GaussianBlur.filter",
    "PIL.ImageStat:Stat.__init__",
)

_JPEG_CLASSES = (JpegImagePlugin.JpegImageFile, MpoImagePlugin.MpoImageFile)
_LONGEST_FILE = 1 << 28

# Past this, Pillow's nearest warp leaves its fixed-point arithmetic.
_REACH_OF_FIXED_POINT = 32768


@LIBRARY.wraps("PIL.ImageFile:ImageFile.load")
def _load_file(real: Real, image: Any) -> Any:
    if image._im is not None:
        return _load(real, image)
    fetch = current.fetch
    if type(image) not in _JPEG_CLASSES or fetch is None or not fetch.is_recording:
        return NotImplemented
    require(fetch.refused is None or fetch.refused() is not image)
    ((decoder, extent, offset, options),) = image.tile
    require((decoder, offset, options, image.decoderconfig) == ("jpeg", 0, (image.mode, ""), ()))
    require(extent == (0, 0, *image.size) and vars(image).keys().isdisjoint(("load_read", "load_end")))
    require(vars(JpegImagePlugin.JpegImageFile).keys().isdisjoint(("load", "load_prepare", "load_end")))
    data = _contents(image.fp)
    source = fetch.open(data)
    if source is None:
        fetch.refused = weakref.ref(image)
        return NotImplemented
    record = Record(Picture.of(source), (Decoding(data),))
    require((record.mode, record.size) == (image.mode, image.size))
    # As the real call leaves it.
    image.im, image.tile, image.readonly, image.map = record, [], 0, None
    if image._exclusive_fp and image._close_exclusive_fp_after_loading:
        image.fp.close()
    image.fp = None
    return PixelAccess(record)


def _contents(file: Any) -> bytes:
    if type(file) is io.BytesIO:
        file.seek(0, io.SEEK_END)
        return file.getvalue()
    length = file.seek(0, io.SEEK_END)
    require(length <= _LONGEST_FILE)
    file.seek(0)
    return bytes(file.read(length))


@LIBRARY.wraps("PIL.Image:Image.load")
def _load(_: Real, image: Any) -> Any:
    record = pending(image)
    return NotImplemented if record is None or getattr(image, "tile", None) else PixelAccess(record)


@LIBRARY.wraps(
    *(f"PIL.Image:Image.{name}" for name in ("convert", "copy", "crop", "resize", "thumbnail", "transpose")),
    "PIL.ImageOps:exif_transpose",
)
def _on_the_record(real: Real, image: Any, *arguments: Any, **options: Any) -> Any:
    """Pillow's own code checks the arguments and keeps `info`. It fails at the first call that a record lacks."""
    fetch = current.fetch
    if fetch is None:
        return NotImplemented
    # `thumbnail` has a file that is not loaded yet decoded at a smaller scale.
    if (pending(image) if real.__name__ == "thumbnail" else loaded(image)) is None:
        return NotImplemented
    before, fetch.shows_records = fetch.shows_records, True
    try:
        return real(image, *arguments, **options)
    finally:
        fetch.shows_records = before


def loaded(image: Any) -> Record | None:
    """As `pending`, but a file that has only been opened is taken now, if it is flawless. It never decodes."""
    if not LIBRARY.is_on:
        return None
    if type(image) in _JPEG_CLASSES and image._im is None and "load" not in vars(image):
        _load_file(image.load, image)
    return pending(image)


def record_of(image: Any) -> Record:
    record = loaded(image)
    require(record is not None)
    assert record is not None
    return record


def repeating(real: Real, *arguments: Any, **options: Any) -> Callable[[Any], Any]:
    """A step of a trail that calls a function on an image."""
    return lambda core: real(image_of(core), *arguments, **options).im


@functools.lru_cache(64)
def _colour_of_numbers(mode: str, fill: Any, _kinds: str) -> Colour:
    levels = Image.new(mode, (1, 1), fill).tobytes()
    return levels[0], levels[len(levels) // 2], levels[-1]


def colour(mode: str, fill: Any) -> Colour:
    """As Pillow reads it. The text keeps 1 and 1.0 apart, of which Pillow refuses one."""
    return _colour_of_numbers(mode, 0 if fill is None else fill, repr(fill))


@LIBRARY.wraps("PIL.Image:Image.filter")
def _filter(real: Real, image: Any, filter: Any) -> Any:
    is_blur = type(filter) is ImageFilter.GaussianBlur and "filter" not in vars(filter)
    return _on_the_record(real, image, filter) if is_blur else NotImplemented


@LIBRARY.wraps("PIL.Image:Image.transform")
def _transform(
    real: Real, image: Any, size: Any, method: Any, data: Any, resample: Any = 0, fill: Any = 1, fillcolor: Any = None
) -> Any:
    if method != Image.Transform.AFFINE or (record := loaded(image)) is None:
        return NotImplemented
    require(type(size) is tuple and type(data) in (tuple, list) and resample in (0, 2, 3))
    require(not any(isinstance(term, str | bytes) for term in data))
    size, resample = whole_size(size), operator.index(resample)
    a, b, c, d, e, f = matrix = tuple(map(float, data[:6]))
    reach = max(abs(a) * size[0] + abs(b) * size[1] + abs(c), abs(d) * size[0] + abs(e) * size[1] + abs(f))
    require(all(map(math.isfinite, matrix)) and reach < _REACH_OF_FIXED_POINT)
    style = "stepping" if resample == 0 and b == 0 and d == 0 else "pillow"
    picture = record.picture.then(Op.warp(matrix, size, CURVES[resample], style, colour(image.mode, fillcolor)), size)
    return image._new(record.then(picture, repeating(real, size, method, matrix, resample, fillcolor=fillcolor)))


@LIBRARY.wraps("PIL.Image:Image.point")
def _point(real: Real, image: Any, lut: Any, mode: Any = None) -> Any:
    if mode not in (None, image.mode) or (record := loaded(image)) is None:
        return NotImplemented
    if callable(lut) and not isinstance(lut, Image.ImagePointHandler):
        # The program's function is called once for each level, whatever it does.
        return Unstoppable(lambda: image.point([lut(level) for level in range(256)] * record.bands, mode))
    require(type(lut) in (list, tuple, bytes) and len(lut) == 256 * record.bands)
    try:
        levels = bytes(lut)
    except (TypeError, ValueError):
        levels = _table_of(real, lut, record.bands)
    return image._new(record.then(record.picture.then(Op.table(levels)), lambda core: core.point(list(levels), None)))


def _table_of(real: Real, lut: Any, bands: int) -> bytes:
    ramp = Image.frombytes("L", (256, 1), bytes(range(256)))
    changed = real(ramp if bands == 1 else ramp.convert("RGB"), lut).tobytes()
    return b"".join(changed[band::bands] for band in range(bands))


@LIBRARY.wraps("PIL.ImageOps:autocontrast", "PIL.ImageOps:equalize")
def _spread_levels(real: Real, image: Any) -> Any:
    record = record_of(image)
    return image._new(record.then(record.picture.then(Op.named(real.__name__)), repeating(real)))


@LIBRARY.wraps("PIL.ImageOps:expand")
def _expand(real: Real, image: Any, border: Any = 0, fill: Any = 0) -> Any:
    record = record_of(image)
    sides = border * (4 // len(border)) if isinstance(border, tuple) and len(border) in (2, 4) else (border,) * 4
    left, top, right, bottom = map(operator.index, sides)
    require(fill is not None)
    picture = record.picture.padded(left, top, right, bottom, "constant", colour(image.mode, fill))
    return image_of(record.then(picture, repeating(real, (left, top, right, bottom), fill)))


def _holders_of_core(image: Any) -> int:
    return sys.getrefcount(image._im)


_HOLDERS_OF_OWN_CORE = _holders_of_core(Image.new("L", (1, 1)))


@LIBRARY.wraps("PIL.Image:Image.paste")
def _paste(_: Real, canvas: Any, im: Any, box: Any = None, mask: Any = None) -> Any:
    """Onto a canvas of one colour it is padding, as in a letterbox."""
    if mask is not None or (record := loaded(im)) is None:
        return NotImplemented
    require(type(canvas._im) is not Record and type(canvas) is Image.Image and canvas.mode == record.mode)
    # Whoever else held the core, as an `ImageDraw` does, would go on with pixels that are no longer the canvas's.
    require(not canvas.readonly and _holders_of_core(canvas) == _HOLDERS_OF_OWN_CORE)
    left, top = whole_size((0, 0) if box is None else box[:2])
    place = left, top, left + record.size[0], top + record.size[1]
    require(box is None or (type(box) is tuple and (len(box) == 2 or box == place)))
    fill, mode, size = canvas.getpixel((0, 0)), canvas.mode, canvas.size
    levels = canvas.tobytes()
    require(levels == levels[: record.bands] * (size[0] * size[1]))

    def paste_again(core: Any) -> Any:
        again = Image.new(mode, size, fill)
        again.paste(image_of(core), place)
        return again.im

    canvas.im = record.then(record.picture.window(-left, -top, size, colour(mode, fill)), paste_again)
    return None


def _enhancer(class_name: str, op: str) -> None:
    @LIBRARY.wraps(f"PIL.ImageEnhance:{class_name}.__init__")
    def start(real: Real, enhancer: Any, image: Any) -> Any:
        if (record := loaded(image)) is None:
            return NotImplemented
        kind = type(enhancer)
        require(kind.__module__ == "PIL.ImageEnhance")
        if op == "saturation":
            require(record.bands == 3)
            enhancer.intermediate_mode = "L"
        degenerate = record.then(record.picture, lambda core: kind(image_of(core)).degenerate.im)
        degenerate.blends_as = op
        enhancer.image = image
        enhancer.degenerate = image._new(degenerate) if op in ("saturation", "sharpness") else image_of(degenerate)
        return None


_enhancer("Brightness", "brightness")
_enhancer("Contrast", "contrast")
_enhancer("Color", "saturation")
_enhancer("Sharpness", "sharpness")


@LIBRARY.wraps("PIL.Image:blend")
def _blend(real: Real, im1: Any, im2: Any, alpha: Any) -> Any:
    if (record := pending(im2)) is None:
        return NotImplemented
    require(not isinstance(alpha, str | bytes) and math.isfinite(alpha := float(alpha)))
    if im1 is im2:
        # It is the colour of a grey image.
        return im1._new(record.copy())
    degenerate = im1._im
    require(degenerate.real is None and degenerate.blends_as and degenerate.picture is record.picture)
    degenerate_of = degenerate.trail[-1]
    picture = record.picture.then(Op.named(degenerate.blends_as, alpha))
    return im1._new(record.then(picture, lambda core: real(image_of(degenerate_of(core)), image_of(core), alpha).im))
