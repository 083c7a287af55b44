"""An image of 8 bits as a JPEG and the native ops that follow."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._recfeed import Op
from ._fetch import Source

Size = tuple[int, int]
Colour = tuple[int, int, int]

BLACK: Colour = (0, 0, 0)
FLIP_ACROSS, FLIP_DOWN, TRANSPOSE = map(Op.named, ("flip across", "flip down", "transpose"))
SWAP_RED_AND_BLUE = Op.reorder((2, 1, 0))
_TO_CHANNELS = {count: Op.channels(count) for count in (1, 3)}

# The real library meets what is larger, and gives its own error for it.
_MOST_PIXELS = 1 << 27
_LONGEST_SIDE = 1 << 16
_MOST_TAPS = 255
WIDEST_BLUR = 100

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
        return Picture(self.source, (*self.ops, _TO_CHANNELS[channels]), self.size, channels)

    def is_as_decoded(self) -> bool:
        """Whether it is the whole file, at most with other channels."""
        return all(op is SWAP_RED_AND_BLUE or op in _TO_CHANNELS.values() for op in self.ops)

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

    def warped(self, backward: Sequence[float], size: Size, border: str, fill: Colour = BLACK) -> "Picture":
        """Bilinear, with the border blended in. The matrix has six terms, and a pixel's centre is at whole numbers."""
        a, b, c, d, e, f = backward
        require(all(abs(term) < _LONGEST_SIDE for term in backward))
        left = top = right = bottom = 1
        if border != "constant":
            corners = [(x, y) for x in (0, size[0] - 1) for y in (0, size[1] - 1)]
            columns, rows = (
                [by_x * x + by_y * y + shift for x, y in corners] for by_x, by_y, shift in ((a, b, c), (d, e, f))
            )
            left, top = (max(math.ceil(-min(places)), 1) for places in (columns, rows))
            right = max(math.ceil(max(columns)) + 1 - self.size[0], 1)
            bottom = max(math.ceil(max(rows)) + 1 - self.size[1], 1)
        # The op has a pixel's centre half a pixel further.
        matrix = a, b, c + left + (1 - a - b) / 2, d, e, f + top + (1 - d - e) / 2
        padded = self.padded(left, top, right, bottom, border, fill)
        return padded.then(Op.warp(matrix, size, "bilinear", "rounded", fill), size)

    def blurred(self, deviation: float, taps: Size) -> "Picture":
        """By a sampled Gaussian, over a border that is mirrored about the outermost pixel."""
        require(0 < deviation <= WIDEST_BLUR)
        for count, side in zip(taps, self.size, strict=True):
            require(0 < count <= _MOST_TAPS and count % 2 == 1 and count // 2 < side)
        return self.then(Op.sampled_blur(deviation, taps))
