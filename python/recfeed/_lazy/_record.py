"""What a lazy image of Pillow's has in the place of its core, the object of C that holds the pixels.

The image itself is Pillow's own, of its usual class. Whoever asks for its `im` gets the real core, which is computed
then. Only the wrapped methods of Pillow see a `Record`.
"""

import io
import operator
import struct
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image, JpegImagePlugin

from .._recfeed import Op
from ._fetch import Source, Trail, current, replay
from ._picture import BLACK, FLIP_ACROSS, FLIP_DOWN, WIDEST_BLUR, Picture, Size, require

MODES = {1: "L", 3: "RGB"}
_CHANNELS = {"L": 1, "RGB": 3}
CURVES = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "cubic", 4: "area"}

# For each of `Image.Transpose`: whether rows and columns are swapped, and the flips that follow.
_TURNS: tuple[tuple[bool, list[Op]], ...] = (
    (False, [FLIP_ACROSS]),
    (False, [FLIP_DOWN]),
    (True, [FLIP_DOWN]),
    (False, [FLIP_ACROSS, FLIP_DOWN]),
    (True, [FLIP_ACROSS]),
    (True, []),
    (True, [FLIP_ACROSS, FLIP_DOWN]),
)


class Decoding:
    """The start of a trail. Pillow decodes the file once, however many stand-ins need it."""

    __slots__ = ("_data", "_core")

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._core: Any = None

    def __call__(self) -> Any:
        if self._core is None:
            image = JpegImagePlugin.JpegImageFile(io.BytesIO(self._data))
            image.load()
            self._core = image.im
        return self._core


class Record:
    """The methods that are named as the core's take what Pillow passes to those."""

    __slots__ = ("picture", "trail", "mode", "size", "bands", "real", "blends_as", "__weakref__")

    readonly = 0

    def __init__(self, picture: Picture, trail: Trail) -> None:
        self.picture = picture
        self.trail = trail
        self.size = picture.size
        self.bands = picture.channels
        self.mode = MODES[picture.channels]
        self.real: Any = None
        # For the `degenerate` of an `ImageEnhance` class: the op that a blend with it is. `picture` is the image's.
        self.blends_as: str | None = None
        picture.source.stand_ins.append(weakref.ref(self))

    def realised(self) -> Any:
        if self.real is None:
            source: Source = self.picture.source
            core = replay(source, self.trail)
            # No step changes its input, but the holder of this core may, and others share the decoded one.
            self.real = core.copy() if len(self.trail) == 1 else core
            del self.picture, self.trail
        return self.real

    def settle(self) -> None:
        self.realised()

    def then(self, picture: Picture, step: Callable[[Any], Any]) -> "Record":
        require(self.blends_as is None)
        return Record(picture, (*self.trail, step))

    def copy(self) -> "Record":
        require(self.blends_as is None)
        return Record(self.picture, self.trail)

    def convert(self, mode: str, dither: int) -> "Record":
        dither = operator.index(dither)
        return self.then(self.picture.with_channels(_CHANNELS[mode]), lambda core: core.convert(mode, dither))

    def crop(self, box: tuple[int, int, int, int]) -> "Record":
        left, top, right, bottom = box
        return self.then(self.picture.window(left, top, (right - left, bottom - top)), lambda core: core.crop(box))

    def transpose(self, method: int) -> "Record":
        method = operator.index(method)
        require(method >= 0)
        is_transposed, flips = _TURNS[method]
        picture = self.picture.transposed() if is_transposed else self.picture
        for flip in flips:
            picture = picture.then(flip)
        return self.then(picture, lambda core: core.transpose(method))

    def resize(self, sides: Sequence[int], resample: int, box: Sequence[float]) -> "Record":
        size, resample = whole_size(sides), operator.index(resample)
        curve = CURVES[resample]
        width, height = self.size
        require(type(box) in (tuple, list))
        # Pillow takes the box as float32.
        left, top, right, bottom = part = struct.unpack("4f", struct.pack("4f", *box))
        require(0 <= left < right <= width and 0 <= top < bottom <= height)
        if curve == "nearest":
            across, down = struct.unpack("2f", struct.pack("2f", right - left, bottom - top))
            op = Op.warp((across / size[0], 0, left, 0, down / size[1], top), size, curve, "stepping", BLACK)
        else:
            op = Op.resize(size, curve, True, None if part == (0, 0, width, height) else part)
        return self.then(self.picture.then(op, size), lambda core: core.resize(size, resample, part))

    def gaussian_blur(self, radii: tuple[float, float]) -> "Record":
        across, down = map(float, radii)
        require(across == down and 0 < across <= WIDEST_BLUR)
        return self.then(self.picture.then(Op.named("blur", across)), lambda core: core.gaussian_blur((across, down)))


class PixelAccess:
    """What `load` gives. Most programs drop it."""

    __slots__ = ("_record", "_real")

    def __init__(self, record: Record) -> None:
        self._record = record
        self._real: Any = None

    def _access(self) -> Any:
        if self._real is None:
            self._real = self._record.realised().pixel_access(0)
        return self._real

    def __getitem__(self, place: Any) -> Any:
        return self._access()[place]

    def __setitem__(self, place: Any, colour: Any) -> None:
        self._access()[place] = colour


def whole_size(sides: Sequence[int]) -> Size:
    width, height = sides
    return operator.index(width), operator.index(height)


def pending(image: Any) -> Record | None:
    """The record of an image that has no pixels yet."""
    core: Any = image._im if isinstance(image, Image.Image) else None
    if type(core) is not Record or core.real is not None or core.blends_as is not None:
        return None
    # Some methods change the image first, and then call `load` to bring its core in line.
    return core if image.palette is None and image._mode == core.mode and image._size == core.size else None


def image_of(core: Any) -> Any:
    """A new image around a core or a record."""
    return Image.Image()._new(core)


def _reveal_cores_on_demand() -> None:
    """It stays in place, since any thread may meet a stand-in at any time."""
    usual: Any = vars(Image.Image)["im"]

    def core_of(image: Any) -> Any:
        core = usual.fget(image)
        if type(core) is not Record:
            return core
        if core.real is None and (fetch := current.fetch) is not None and fetch.shows_records:
            return core
        image._im = core.realised()
        return image._im

    setattr(Image.Image, "im", property(core_of, usual.fset))  # noqa: B010


_reveal_cores_on_demand()
