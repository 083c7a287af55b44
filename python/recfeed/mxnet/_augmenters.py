"""The augmenters of `mx.image`. Those of colour change floats in place where MXNet does, and make floats of bytes."""

import json
import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arguments import plain
from ._pixels import (
    Size,
    as_floats,
    center_crop,
    color_normalize,
    drawn,
    imresize,
    random_crop,
    random_size_crop,
    resize_short,
)
from .ndarray import NDArray, array, flip, wrap

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
_FROM_YIQ = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])
_TO_GREY = np.array([[0.21] * 3, [0.72] * 3, [0.07] * 3], np.float32)

# Of ImageNet's colours.
_MEAN, _STD = (123.68, 116.28, 103.53), (58.395, 57.12, 57.375)
_EIGENVALUES = np.array([55.46, 4.794, 1.148])
_EIGENVECTORS = np.array([[-0.5675, 0.7192, 0.4009], [-0.5808, -0.0045, -0.8140], [-0.5836, -0.6948, 0.4203]])


class Augmenter:
    """A subclass has a `__call__`, and gives its settings to this constructor so that `dumps` can show them."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = {name: plain(value) for name, value in kwargs.items()}

    def dumps(self) -> Any:
        return json.dumps([type(self).__name__.lower(), self._kwargs])

    def __call__(self, src: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no __call__")


class SequentialAug(Augmenter):
    def __init__(self, ts: list[Any]) -> None:
        super().__init__()
        self.ts = ts

    def dumps(self) -> Any:
        return [type(self).__name__.lower(), [step.dumps() for step in self.ts]]

    def __call__(self, src: Any) -> Any:
        for step in self.ts:
            src = step(src)
        return src


class RandomOrderAug(SequentialAug):
    def __call__(self, src: Any) -> Any:
        random.shuffle(self.ts)
        return super().__call__(src)


class _ToSize(Augmenter):
    def __init__(self, size: Any, interp: int = 2) -> None:
        super().__init__(size=size, interp=interp)
        self.size, self.interp = size, interp


class ResizeAug(_ToSize):
    """`size` is the shorter side."""

    def __call__(self, src: Any) -> NDArray:
        return resize_short(src, self.size, drawn(self.interp))


class ForceResizeAug(_ToSize):
    def __call__(self, src: Any) -> NDArray:
        return imresize(src, self.size[0], self.size[1], drawn(self.interp))


class RandomCropAug(_ToSize):
    def __call__(self, src: Any) -> NDArray:
        return random_crop(src, self.size, self.interp)[0]


class CenterCropAug(_ToSize):
    def __call__(self, src: Any) -> NDArray:
        return center_crop(src, self.size, self.interp)[0]


class RandomSizedCropAug(Augmenter):
    def __init__(self, size: Size, area: Any, ratio: Any, interp: int = 2, *, min_area: float | None = None) -> None:
        super().__init__(size=size, area=area, ratio=ratio, interp=interp)
        self.size, self.area, self.ratio, self.interp = size, area if min_area is None else min_area, ratio, interp

    def __call__(self, src: Any) -> NDArray:
        return random_size_crop(src, self.size, self.area, self.ratio, self.interp)[0]


def _blend(src: Any, limit: float, grey: Callable[[Any], Any]) -> NDArray:
    """Moves an image away from some grey, by a random factor within `limit` of 1."""
    image, factor = as_floats(src), 1 + random.uniform(-limit, limit)
    towards = (1 - factor) * grey(image)
    image *= factor
    image += towards
    return wrap(image)


class BrightnessJitterAug(Augmenter):
    def __init__(self, brightness: float) -> None:
        super().__init__(brightness=brightness)
        self.brightness = brightness

    def __call__(self, src: Any) -> NDArray:
        return _blend(src, self.brightness, lambda _: 0)


class ContrastJitterAug(Augmenter):
    def __init__(self, contrast: float) -> None:
        super().__init__(contrast=contrast)
        self.contrast = contrast

    def __call__(self, src: Any) -> NDArray:
        return _blend(src, self.contrast, lambda image: (image @ _LUMA).mean())


class SaturationJitterAug(Augmenter):
    def __init__(self, saturation: float) -> None:
        super().__init__(saturation=saturation)
        self.saturation = saturation

    def __call__(self, src: Any) -> NDArray:
        return _blend(src, self.saturation, lambda image: (image @ _LUMA)[..., None])


class ColorJitterAug(RandomOrderAug):
    def __init__(self, brightness: float, contrast: float, saturation: float) -> None:
        limits = {BrightnessJitterAug: brightness, ContrastJitterAug: contrast, SaturationJitterAug: saturation}
        super().__init__([step(limit) for step, limit in limits.items() if limit > 0])


class HueJitterAug(Augmenter):
    """A `hue` of 1 is half a turn of the colours in YIQ."""

    def __init__(self, hue: float) -> None:
        super().__init__(hue=hue)
        self.hue = hue

    def __call__(self, src: Any) -> NDArray:
        angle = np.pi * random.uniform(-self.hue, self.hue)
        turn = np.array([[1, 0, 0], [0, np.cos(angle), -np.sin(angle)], [0, np.sin(angle), np.cos(angle)]])
        return wrap(as_floats(src) @ (_FROM_YIQ @ turn @ _TO_YIQ).T.astype(np.float32))


class LightingAug(Augmenter):
    """Adds one colour, drawn from NumPy's global generator along the given principal components."""

    def __init__(self, alphastd: float, eigval: Any, eigvec: Any) -> None:
        super().__init__(alphastd=alphastd, eigval=eigval, eigvec=eigvec)
        self.alphastd, self.eigval, self.eigvec = alphastd, eigval, eigvec

    def __call__(self, src: Any) -> NDArray:
        image, amounts = as_floats(src), np.random.normal(0, self.alphastd, 3) * np.asarray(self.eigval)
        image += np.asarray(self.eigvec) @ amounts
        return wrap(image)


class ColorNormalizeAug(Augmenter):
    def __init__(self, mean: Any, std: Any) -> None:
        super().__init__(mean=mean, std=std)
        self.mean, self.std = (None if numbers is None else array(numbers) for numbers in (mean, std))

    def __call__(self, src: Any) -> NDArray:
        return color_normalize(src, self.mean, self.std)


class _ByChance(Augmenter):
    def __init__(self, p: float) -> None:
        super().__init__(p=p)
        self.p = p


class RandomGrayAug(_ByChance):
    def __call__(self, src: Any) -> Any:
        return wrap(as_floats(src) @ _TO_GREY) if random.random() < self.p else src


class HorizontalFlipAug(_ByChance):
    def __call__(self, src: Any) -> Any:
        return flip(src, 1) if random.random() < self.p else src


class CastAug(Augmenter):
    def __init__(self, typ: str = "float32") -> None:
        super().__init__(type=typ)
        self.typ = typ

    def __call__(self, src: Any) -> NDArray:
        return wrap(np.array(src, self.typ))


def CreateAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: bool = False,
    rand_resize: bool = False,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    hue: float = 0,
    pca_noise: float = 0,
    rand_gray: float = 0,
    inter_method: int = 2,
) -> list[Augmenter]:
    """`True` as `mean` or `std` is ImageNet's."""
    if rand_resize and not rand_crop:
        raise ValueError("rand_resize needs rand_crop")
    size = (data_shape[2], data_shape[1])
    crop: Augmenter = (RandomCropAug if rand_crop else CenterCropAug)(size, inter_method)
    mean, std = (array(usual) if given is True else given for given, usual in ((mean, _MEAN), (std, _STD)))
    steps = [
        (resize > 0, ResizeAug(resize, inter_method)),
        (True, RandomSizedCropAug(size, 0.08, (3 / 4, 4 / 3), inter_method) if rand_resize else crop),
        (rand_mirror, HorizontalFlipAug(0.5)),
        (True, CastAug()),
        (bool(brightness or contrast or saturation), ColorJitterAug(brightness, contrast, saturation)),
        (bool(hue), HueJitterAug(hue)),
        (pca_noise > 0, LightingAug(pca_noise, _EIGENVALUES, _EIGENVECTORS)),
        (rand_gray > 0, RandomGrayAug(rand_gray)),
        (mean is not None or std is not None, ColorNormalizeAug(mean, std)),
    ]
    return [step for is_wanted, step in steps if is_wanted]
