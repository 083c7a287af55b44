"""torchvision's steps on tensors whose arithmetic is not recorded call by call, in v1 and in v2."""

import operator
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

import torch
from torchvision.transforms.v2.functional._utils import _KERNEL_REGISTRY

from ..._recfeed import Op
from .._picture import Picture, require
from .._tensor import is_lazy, new_tensor, on_tensor
from .._wrapping import ClosureNames, Library
from ._torch_geometry import changed, planes_in

Real = Callable[..., Any]

_V1, _V2 = "torchvision.transforms._functional_tensor", "torchvision.transforms.v2.functional"


def kernel_registries() -> Iterator[MutableMapping[Any, Any]]:
    """v2 looks kernels up by the input's type. That of a `tv_tensors.Image` is a closure around the plain one."""
    for kernels in _KERNEL_REGISTRY.values():
        yield kernels
        yield from (ClosureNames(kernel) for kernel in kernels.values() if hasattr(kernel, "__wrapped__"))


LIBRARY = Library()
LIBRARY.registries = kernel_registries

_RAMP = torch.arange(256, dtype=torch.uint8, device="cpu").reshape(1, 1, 256)


def _kernels(*names: str) -> list[str]:
    return [target for name in names for target in (f"{_V1}:{name}", f"{_V2}._color:{name}_image")]


def _handle(targets: list[str], change: Callable[..., Picture]) -> None:
    """`change` takes what the kernel makes of all levels, the picture, and the kernel's numbers."""

    @LIBRARY.wraps(*targets)
    def kernel(real: Real, image: Any, *arguments: Any, **options: Any) -> Any:
        if not is_lazy(image):
            return NotImplemented
        content, numbers = planes_in(image), (*arguments, *options.values())
        require(content.dtype == "uint8" and all(type(number) in (int, float) for number in numbers))
        # The real kernel checks its arguments.
        levels = real(_RAMP.expand(content.picture.channels, 1, 256), *arguments, **options)
        picture = change(levels, content.picture, *numbers)
        return changed(image, content, lambda tensor: real(tensor, *arguments, **options), picture=picture)


def _named(name: str, least_channels: int = 1) -> Callable[..., Picture]:
    def change(_: Any, picture: Picture, *numbers: float) -> Picture:
        require(picture.channels >= least_channels and min(picture.size) > 2)
        return picture.then(Op.named(name, *numbers))

    return change


_handle(
    _kernels("adjust_brightness", "adjust_gamma", "posterize", "solarize", "invert"),
    lambda levels, picture, *_: picture.then(Op.table(levels.contiguous().numpy().tobytes())),
)
_handle(_kernels("adjust_contrast"), _named("contrast"))
_handle(_kernels("adjust_saturation"), _named("saturation", 3))
_handle(_kernels("adjust_hue"), _named("exact hue", 3))
_handle(_kernels("adjust_sharpness"), _named("sharpness"))
_handle(_kernels("autocontrast"), _named("autocontrast"))
_handle(_kernels("equalize"), _named("equalize"))
_handle(_kernels("rgb_to_grayscale"), lambda levels, picture, *_: picture.with_channels(1).with_channels(len(levels)))


@LIBRARY.wraps(f"{_V2}._color:permute_channels_image")
def _permute_channels(real: Real, image: Any, permutation: Any) -> Any:
    if not is_lazy(image):
        return NotImplemented
    content, order = planes_in(image), [*map(operator.index, permutation)]
    require(content.dtype == "uint8" and content.picture.channels == 3 and sorted(order) == [0, 1, 2])
    return changed(image, content, lambda tensor: real(tensor, order), picture=content.picture.then(Op.reorder(order)))


@LIBRARY.wraps(f"{_V1}:gaussian_blur", f"{_V2}._misc:gaussian_blur_image")
def _gaussian_blur(real: Real, img: Any, kernel_size: Any, sigma: Any) -> Any:
    if not is_lazy(img):
        return NotImplemented
    content = planes_in(img)
    require(type(kernel_size) in (list, tuple) and type(sigma) in (list, tuple))
    across, down = taps = [*map(operator.index, kernel_size)]
    deviations = [*map(float, sigma)]
    require(len(deviations) == 2 and deviations[0] == deviations[1])
    picture = content.picture.blurred(deviations[0], (across, down))
    return new_tensor(content.then(on_tensor(content, lambda tensor: real(tensor, taps, deviations)), picture=picture))
