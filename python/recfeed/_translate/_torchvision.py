"""torchvision's steps. v1 and v2 share their names, and nearly all of their attributes."""

from typing import Any

import numpy as np

from .. import transforms as T
from ._common import Translator, Values, kernel, require, to_dtype, to_floats, to_tensor


def _resize(step: Any, values: Values) -> Any:
    require(step.max_size is None, "it has a max_size")
    size, filter = np.atleast_1d(step.size).tolist(), values.filter(step.interpolation, step.antialias)
    return T.ResizeShort(size[0], filter) if len(size) == 1 else T.Resize(size, filter)


def _pad(padding: Any, step: Any, values: Values) -> T.PadSides:
    sides = np.resize(padding, 4).tolist()
    require(min(sides) >= 0, "its padding is negative")
    left, top, right, bottom = sides
    return T.PadSides(left, top, right, bottom, values.fill(step.fill), step.padding_mode)


def _random_crop(step: Any, values: Values, padding: Any) -> Any:
    steps: list[T.Transform] = [] if padding is None else [_pad(padding, step, values)]
    if step.pad_if_needed:
        return [*steps, T.CropOrPad(step.size, True, values.fill(step.fill), step.padding_mode)]
    return [*steps, T.RandomCrop(step.size)]


def _random_crop_v2(step: Any, values: Values) -> Any:
    # It keeps left, right, top and bottom.
    return _random_crop(step, values, step.padding and [step.padding[side] for side in (0, 2, 1, 3)])


def _brush(step: Any, values: Values) -> dict[str, Any]:
    return {"kernel": kernel(step.interpolation), "fill": values.fill(step.fill)}


def _rotation(step: Any, values: Values) -> Any:
    require(not step.expand and step.center is None, "it expands, or has a center")
    return T.Warp(rotate=step.degrees, **_brush(step, values))


def _affine(step: Any, values: Values) -> Any:
    require(step.center is None, "it has a center")
    right, down = step.translate or (0, 0)
    shear: Any = step.shear or [0, 0]
    # Its angle is clockwise.
    rotate = (-step.degrees[1], -step.degrees[0])
    return T.Warp(rotate, shear[:2], shear[2:] or 0, right, down, step.scale or 1, **_brush(step, values))


def _jitter(step: Any, values: Values) -> Any:
    return T.ColorJitter(step.brightness or (1, 1), step.contrast or (1, 1), step.saturation or (1, 1), step.hue or 0)


def _normalize(step: Any, values: Values) -> Any:
    require(values.dtype != "uint8", "it needs floats, as from ToTensor")
    require(np.broadcast(step.mean, step.std).size <= values.channels, "it has more values than there are channels")
    values.mean, values.std = values.level(step.mean), values.std * np.asarray(step.std, float)
    values.is_normalized = True
    return []


def _erasing(step: Any, values: Values) -> Any:
    is_noise = step.value is None or isinstance(step.value, str)
    return T.RandomErasing(step.p, step.scale, step.ratio, "noise" if is_noise else step.value)


def _weights_preset(step: Any, values: Values) -> Any:
    resize = T.ResizeShort(step.resize_size[0], values.filter(step.interpolation, step.antialias))
    to_dtype("float32", True, values)
    return [resize, T.CropOrPad(step.crop_size), to_tensor(step, values), _normalize(step, values)]


def _convert(dtype: Any, scales: bool, values: Values) -> Any:
    """v2 passes an image of Pillow's on as it is."""
    if values.is_tensor or values.takes_pillow is False:
        return to_dtype(dtype, scales, values)
    require(values.takes_pillow, "it converts only tensors, so put ToImage before it")
    return []


def _convert_v1(step: Any, values: Values) -> Any:
    require(values.is_tensor or not values.takes_pillow, "it takes only tensors, so put PILToTensor before it")
    return to_dtype(step.dtype, True, values)


def _grayscale(step: Any, values: Values) -> Any:
    values.channels = step.num_output_channels
    return T.Grayscale()


def _grayscale_v1(step: Any, values: Values) -> Any:
    """It never gives a tensor more channels than it has."""
    return [] if values.is_tensor and values.channels == 1 else _grayscale(step, values)


def _rgb(step: Any, values: Values) -> Any:
    values.channels = 3
    return []


def _nothing(step: Any, values: Values) -> Any:
    return []


# Those that only pick and blend pixels give the same on normalised values.
AFTER_NORMALIZE = {
    "Resize",
    "CenterCrop",
    "RandomResizedCrop",
    "RandomCrop",
    "RandomHorizontalFlip",
    "RandomVerticalFlip",
}
AFTER_NORMALIZE |= {"RandomErasing", "Normalize", "ToDtype", "ConvertImageDtype", "ToPureTensor", "Identity"}

MAKE_TENSORS = {"ToTensor", "PILToTensor", "ToImage", "ImageClassification", "MaybeToTensor", "MaybePILToTensor"}

V1: dict[str, Translator] = {
    "Resize": _resize,
    "CenterCrop": lambda step, values: T.CropOrPad(step.size, fill=values.fill(0)),
    "RandomCrop": lambda step, values: _random_crop(step, values, step.padding),
    "RandomResizedCrop": lambda step, values: T.RandomResizedCrop(
        step.size, step.scale, step.ratio, values.filter(step.interpolation, step.antialias)
    ),
    "Pad": lambda step, values: _pad(step.padding, step, values),
    "RandomHorizontalFlip": lambda step, _: T.FlipHorizontal(step.p),
    "RandomVerticalFlip": lambda step, _: T.FlipVertical(step.p),
    "RandomRotation": _rotation,
    "RandomAffine": _affine,
    "ColorJitter": _jitter,
    "Grayscale": _grayscale_v1,
    "RandomGrayscale": lambda step, _: T.Sometimes(step.p, T.Grayscale()),
    "GaussianBlur": lambda step, _: T.GaussianBlur(step.sigma, step.kernel_size[::-1]),
    "RandomInvert": lambda step, _: T.Sometimes(step.p, T.Invert()),
    "RandomAutocontrast": lambda step, _: T.Sometimes(step.p, T.AutoContrast()),
    "RandomEqualize": lambda step, _: T.Sometimes(step.p, T.Equalize()),
    "RandomPosterize": lambda step, _: T.Sometimes(step.p, T.Posterize(step.bits)),
    "RandomSolarize": lambda step, values: T.Sometimes(step.p, T.Solarize(values.level(step.threshold))),
    "RandomAdjustSharpness": lambda step, _: T.Sometimes(step.p, T.Sharpness(step.sharpness_factor)),
    "TrivialAugmentWide": lambda step, values: T.TrivialAugmentWide(step.num_magnitude_bins, **_brush(step, values)),
    "RandAugment": lambda step, values: T.RandAugment(
        step.num_ops, step.magnitude, step.num_magnitude_bins, **_brush(step, values)
    ),
    "AutoAugment": lambda step, values: T.AutoAugment(step.policies, **_brush(step, values)),
    "RandomErasing": _erasing,
    "ToTensor": to_floats,
    "PILToTensor": to_tensor,
    "ConvertImageDtype": _convert_v1,
    "Normalize": _normalize,
    "ImageClassification": _weights_preset,
}

V2: dict[str, Translator] = V1 | {
    "RandomCrop": _random_crop_v2,
    "AutoAugment": lambda step, values: T.AutoAugment(step._policies, **_brush(step, values)),
    "ToImage": to_tensor,
    "ToDtype": lambda step, values: _convert(step.dtype, step.scale, values),
    "ConvertImageDtype": lambda step, values: _convert(step.dtype, True, values),
    "ToPureTensor": _nothing,
    "Identity": _nothing,
    "Grayscale": _grayscale,
    "RGB": _rgb,
}
