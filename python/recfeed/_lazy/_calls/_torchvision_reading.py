"""torchvision's own decoding of JPEGs, which gives tensors."""

from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torchvision.io import ImageReadMode, image

from .._cells import Content
from .._fetch import current
from .._orientation import PROBE, upright
from .._picture import Picture, require
from .._tensor import CHANNELS_LAST, new_tensor, require_lazy_tensors
from .._wrapping import Library, Unstoppable

Real = Callable[..., Any]

LIBRARY = Library("torchvision.io.image:read_file")

_CHANNELS = {ImageReadMode.UNCHANGED: None, ImageReadMode.GRAY: 1, ImageReadMode.RGB: 3}

_PROBE = image.encode_jpeg(torch.from_numpy(PROBE[None])).numpy().tobytes()

# Since torchvision 0.20, `decode_image` also takes a path, and a mode by its name.
_TAKES_TEXT = not torchvision.__version__.startswith("0.19")

_decode_image = image.decode_image


def _tensor_of(data: bytes) -> Any:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def _stand_in(encoded: Any, mode: Any, turns: bool) -> Any:
    fetch = current.fetch
    require_lazy_tensors()
    require(type(encoded) is torch.Tensor and encoded.dtype == torch.uint8 and encoded.ndim == 1)
    mode = ImageReadMode[mode.upper()] if isinstance(mode, str) and _TAKES_TEXT else mode
    channels, data = _CHANNELS[mode], encoded.numpy().tobytes()
    if fetch is None or not fetch.is_recording or (source := fetch.open(data)) is None:
        return NotImplemented
    picture = Picture.of(source)
    picture = picture.with_channels(channels or picture.channels)
    if turns:
        picture = upright(
            picture,
            data,
            _PROBE,
            lambda probe: _decode_image(_tensor_of(probe), apply_exif_orientation=True)[0].numpy(),
        )
    trail = (lambda: _decode_image(_tensor_of(data), mode, turns).numpy(),)
    return new_tensor(Content(picture, trail, "uint8", "cyx"), CHANNELS_LAST)


@LIBRARY.wraps("torchvision.io.image:decode_image")
def _decode(real: Real, input: Any, mode: Any = ImageReadMode.UNCHANGED, apply_exif_orientation: bool = False) -> Any:
    """`read_image` ends here too."""
    if not isinstance(input, torch.Tensor):
        require(_TAKES_TEXT)
        input = image.read_file(str(input))
    lazy = _stand_in(input, mode, apply_exif_orientation)
    return Unstoppable(real, input, mode, apply_exif_orientation) if lazy is NotImplemented else lazy


@LIBRARY.wraps("torchvision.io.image:decode_jpeg")
def _decode_jpeg(
    _: Real, input: Any, mode: Any = ImageReadMode.UNCHANGED, device: Any = "cpu", apply_exif_orientation: bool = False
) -> Any:
    require(device == "cpu")
    return _stand_in(input, mode, apply_exif_orientation)
