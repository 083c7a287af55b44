"""Libraries differ on unusual EXIF data. So each is asked how it turns a tiny JPEG that has a file's own."""

from collections.abc import Callable

import numpy as np

from ._fetch import Array
from ._picture import FLIP_ACROSS, FLIP_DOWN, Picture

# Four squares, whose levels tell their places.
_STEP = 60
PROBE: Array = np.kron(np.array([[0, 1], [2, 3]], np.uint8) * _STEP, np.ones((8, 8), np.uint8))

_EXIF, _START_OF_SCAN = 0xE1, 0xDA


def _exif_segments(data: bytes) -> bytes:
    """The file is flawless, so its segments follow each other without gaps."""
    found, place = b"", 2
    while data[place + 1] != _START_OF_SCAN:
        end = place + 2 + int.from_bytes(data[place + 2 : place + 4], "big")
        if data[place + 1] == _EXIF:
            found += data[place:end]
        place = end
    return found


def upright(picture: Picture, data: bytes, probe: bytes, decode: Callable[[bytes], Array]) -> Picture:
    """`probe` is `PROBE` as a JPEG, and `decode` gives its rows as the library turns them."""
    segments = _exif_segments(data)
    if not segments:
        return picture
    turned = decode(probe[:2] + segments + probe[2:])
    first, right = (round(int(level) / _STEP) for level in (turned[0, 0], turned[0, -1]))
    row, column = divmod(first, 2)
    if column:
        picture = picture.then(FLIP_ACROSS)
    if row:
        picture = picture.then(FLIP_DOWN)
    return picture if right // 2 == row else picture.transposed()
