"""An image of 8 bits as a JPEG and the native ops that follow."""

from typing import NamedTuple

from .._recfeed import Op
from ._fetch import Source

Size = tuple[int, int]
Colour = tuple[int, int, int]

BLACK: Colour = (0, 0, 0)
FLIP_ACROSS, FLIP_DOWN, TRANSPOSE = map(Op.named, ("flip across", "flip down", "transpose"))

# The real library meets what is larger, and gives its own error for it.
_MOST_PIXELS = 1 << 27
_LONGEST_SIDE = 1 << 16

# A program that changes one image over and over must not pay for all of its past each time.
_MOST_OPS = 200


class Unrecorded(Exception):
    """The call is left to the real library."""


def require(holds: object) -> None:
    if not holds:
        raise Unrecorded


class Picture(NamedTuple):
    source: Source
    ops: tuple[Op, ...]
    # Width and height.
    size: Size
    channels: int

    @classmethod
    def of(cls, source: Source) -> "Picture":
        width, height, channels = source.jpeg.shape()
        return cls(source, (), (width, height), channels)

    def then(self, op: Op, size: Size | None = None) -> "Picture":
        require(len(self.ops) < _MOST_OPS)
        if size is not None:
            width, height = size
            require(0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE and width * height <= _MOST_PIXELS)
        return Picture(self.source, (*self.ops, op), size or self.size, self.channels)

    def with_channels(self, channels: int) -> "Picture":
        if channels == self.channels:
            return self
        return Picture(self.source, (*self.ops, Op.channels(channels)), self.size, channels)

    def transposed(self) -> "Picture":
        return self.then(TRANSPOSE, (self.size[1], self.size[0]))

    def window(self, left: int, top: int, size: Size, fill: Colour = BLACK) -> "Picture":
        """A rectangle that may reach outside, where it shows `fill`."""
        width, height = size
        if left >= 0 and top >= 0 and left + width <= self.size[0] and top + height <= self.size[1]:
            return self if size == self.size else self.then(Op.crop(left, top, size), size)
        inner_left, inner_top = max(left, 0), max(top, 0)
        inner_size = min(left + width, self.size[0]) - inner_left, min(top + height, self.size[1]) - inner_top
        require(min(inner_size) > 0)
        inner = self.window(inner_left, inner_top, inner_size)
        return inner.then(Op.pad(inner_left - left, inner_top - top, size, "constant", fill), size)

    def padded(self, left: int, top: int, right: int, bottom: int, border: str, fill: Colour = BLACK) -> "Picture":
        size = self.size[0] + left + right, self.size[1] + top + bottom
        if border == "constant":
            return self.window(-left, -top, size, fill)
        require(min(left, top, right, bottom) >= 0)
        # Libraries differ on a mirror image that is wider than the image.
        require(border == "edge" or (max(left, right) < self.size[0] and max(top, bottom) < self.size[1]))
        return self.then(Op.pad(left, top, size, border, fill), size)

    def resized(self, size: Size, curve: str, antialias: bool) -> "Picture":
        return self.then(Op.resize(size, curve, antialias, None), size)
