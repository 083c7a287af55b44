"""The functions of torchvision that go through NumPy, and so would need the pixels. v2 shares them."""

import math
from collections.abc import Callable
from typing import Any

import torch
from PIL import Image
from torchvision.transforms.functional import pil_modes_mapping

from ..._recfeed import Op
from .. import _arithmetic as arithmetic
from .._cells import Content
from .._picture import require
from .._record import MODES, Record, image_of
from .._tensor import CHANNELS_LAST, as_array, as_tensor, content_of, is_lazy, new_tensor, on_tensor
from .._wrapping import Library
from ._pillow import loaded, record_of, repeating
from ._torchvision_kernels import kernel_registries

Real = Callable[..., Any]

_FUNCTIONAL, _ON_PILLOW, _ON_TENSORS = (
    f"torchvision.transforms.{name}" for name in ("functional", "_functional_pil", "_functional_tensor")
)

LIBRARY = Library(*(f"{module}:{name}" for module in (_FUNCTIONAL, _ON_PILLOW) for name in ("crop", "resize")))


LIBRARY.registries = kernel_registries


@LIBRARY.wraps(f"{_FUNCTIONAL}:resized_crop")
def _resized_crop(
    _: Real,
    img: Any,
    top: Any,
    left: Any,
    height: Any,
    width: Any,
    size: Any,
    interpolation: Any,
    antialias: Any = True,
) -> Any:
    """The most common step of all, without its ten calls on the way to the record."""
    if (record := loaded(img)) is None:
        return NotImplemented
    require(type(top) is type(left) is type(height) is type(width) is int and type(size) in (tuple, list))
    require(antialias is not False and width * height <= (Image.MAX_IMAGE_PIXELS or math.inf))
    (down, across), resample = size, pil_modes_mapping[interpolation]
    require(type(down) is type(across) is int)
    record = record.crop((left, top, left + width, top + height))
    if (across, down) != (width, height):
        record = record.resize((across, down), resample, (0, 0, width, height))
    return img._new(record)


@LIBRARY.wraps(f"{_FUNCTIONAL}:to_tensor")
def _to_tensor(real: Real, pic: Any) -> Any:
    if (record := loaded(pic)) is None:
        return NotImplemented
    require(torch.get_default_dtype() == torch.float32)
    trail = *record.trail, lambda core: as_array(real(image_of(core)))
    return new_tensor(Content(record.picture, trail, "float32", "cyx", (1 / 255, 1 / 255, 1 / 255)))


@LIBRARY.wraps(f"{_FUNCTIONAL}:pil_to_tensor")
def _pil_to_tensor(real: Real, pic: Any) -> Any:
    if (record := loaded(pic)) is None:
        return NotImplemented
    trail = *record.trail, lambda core: as_array(real(image_of(core)))
    return new_tensor(Content(record.picture, trail, "uint8", "cyx"), CHANNELS_LAST)


@LIBRARY.wraps(f"{_FUNCTIONAL}:to_pil_image")
def _to_pil_image(real: Real, pic: Any, mode: Any = None) -> Any:
    if not is_lazy(pic):
        return NotImplemented
    content = content_of(pic).with_axes("cyx")
    require(content.dtype == "uint8" and not content.patches and mode in (None, MODES[content.picture.channels]))
    return image_of(Record(content.picture, (*content.trail, lambda array: real(as_tensor(array, "uint8")).im)))


@LIBRARY.wraps(f"{_ON_PILLOW}:adjust_hue")
def _adjust_hue(real: Real, img: Any, hue_factor: Any) -> Any:
    if (record := loaded(img)) is None:
        return NotImplemented
    require(record.bands == 3 and type(hue_factor) is float and -0.5 <= hue_factor <= 0.5)
    # The shift is cut off to a whole number of 255ths, and the middle of one is safe from rounding.
    steps = int(hue_factor * 255)
    picture = record.picture.then(Op.named("hue", (steps + math.copysign(0.5, steps)) / 255))
    result = image_of(record.then(picture, repeating(real, hue_factor)))
    result.info = img.info.copy()
    return result


@LIBRARY.wraps(f"{_ON_PILLOW}:to_grayscale")
def _to_grayscale(real: Real, img: Any, num_output_channels: Any) -> Any:
    require(num_output_channels == 3)
    record = record_of(img)
    return image_of(record.then(record.picture.with_channels(1).with_channels(3), repeating(real, 3)))


@LIBRARY.wraps(f"{_ON_PILLOW}:pad")
def _pad(real: Real, img: Any, padding: Any, fill: Any = 0, padding_mode: Any = "constant") -> Any:
    if padding_mode not in ("edge", "reflect", "symmetric"):
        return NotImplemented
    record = record_of(img)
    require(fill is None or type(fill) in (int, float, tuple, list))
    given = [padding] if type(padding) is int else padding
    require(type(given) in (list, tuple) and len(given) in (1, 2, 4) and all(type(side) is int for side in given))
    left, top, right, bottom = sides = tuple(given) * (4 // len(given))
    picture = record.picture.padded(left, top, right, bottom, padding_mode)
    return image_of(record.then(picture, repeating(real, sides, 0, padding_mode)))


def _numbers(values: Any, channels: int) -> tuple[float, ...]:
    numbers = tuple(map(float, values.tolist() if type(values) is torch.Tensor else values))
    require(type(values) in (list, tuple, torch.Tensor) and len(numbers) in (1, channels))
    return numbers


@LIBRARY.wraps(f"{_ON_TENSORS}:normalize")
def normalize(real: Real, tensor: Any, mean: Any, std: Any, inplace: bool = False) -> Any:
    """Its single calls would be recorded too, but they take as long as a tenth of the rendering."""
    if inplace or not is_lazy(tensor):
        return NotImplemented
    content = content_of(tensor).with_axes("cyx")
    require(content.dtype == "float32" and tensor.kind is torch.Tensor)
    mean, std = _numbers(mean, content.picture.channels), _numbers(std, content.picture.channels)
    scale, shift = arithmetic.standardised(content.scale, content.shift, mean, std)
    step = on_tensor(content, lambda numbers: real(numbers, mean, std))
    return new_tensor(content.then(step, scale=scale, shift=shift), tensor._array)
