"""The draws of torchvision's usual steps, with the same numbers from the same generator.

torchvision computes them with tensors of one number, which takes a third as long as rendering the image. Tests compare
each with the real one.
"""

import functools
import math
import struct
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torchvision.transforms import autoaugment, transforms

from .._fetch import Array
from .._picture import require
from .._record import pending
from .._tensor import is_lazy
from .._wrapping import Library, Unstoppable

Real = Callable[..., Any]

LIBRARY = Library("torch:rand", "torch:randint", "torch:empty")
_STEPS = "torchvision.transforms.transforms"

_TRIES = 10

# Two ways to compute an exponential can round a side differently only this near to half a pixel, relative to the side.
_NEAR_A_TIE = 1e-6


class _Numbers(threading.local):
    def __init__(self) -> None:
        with torch.inference_mode(False):
            self.real = torch.zeros(1, dtype=torch.float32, device="cpu")
            self.pair = torch.zeros(2, dtype=torch.float32, device="cpu")
            self.whole = torch.zeros(1, dtype=torch.int64, device="cpu")


_numbers = _Numbers()


def _require_usual_draws() -> None:
    """A default device, and any other mode, is on this stack."""
    require(torch.get_default_dtype() is torch.float32 and not torch._C._len_torch_function_stack())


def _is_stand_in(image: Any) -> bool:
    return pending(image) is not None or is_lazy(image)


@functools.lru_cache(64)
def _logarithms(least: float, most: float) -> list[float]:
    logarithms: list[float] = torch.log(torch.tensor((least, most))).tolist()
    return logarithms


def _sides(area: float, aspect: float) -> tuple[float, float]:
    return math.sqrt(area * aspect), math.sqrt(area / aspect)


def random_window(height: int, width: int, scale: Any, ratio: Any, logarithms: Any) -> tuple[int, int, int, int]:
    """Top, left, height and width, as `RandomResizedCrop` draws them."""
    _require_usual_draws()
    require(all(type(bound) in (int, float) and 0 < bound < 1e6 for bound in (*scale, *ratio)))
    (least, most), (narrowest, widest) = scale, ratio
    require(least <= most and narrowest <= widest)
    real, whole = _numbers.real, _numbers.whole
    for _ in range(_TRIES):
        area = height * width * real.uniform_(least, most).item()
        across, down = _sides(area, math.exp(real.uniform_(*logarithms).item()))
        if abs(across % 1 - 0.5) < _NEAR_A_TIE * across or abs(down % 1 - 0.5) < _NEAR_A_TIE * down:
            across, down = _sides(area, torch.exp(real).item())
        across, down = round(across), round(down)
        if 0 < across <= width and 0 < down <= height:
            return whole.random_(0, height - down + 1).item(), whole.random_(0, width - across + 1).item(), down, across
    across = round(height * widest) if width / height > widest else width
    down = round(width / narrowest) if width / height < narrowest else height
    return (height - down) // 2, (width - across) // 2, down, across


@LIBRARY.wraps(f"{_STEPS}:RandomResizedCrop.get_params")
def _window(_: Real, img: Any, scale: Any, ratio: Any) -> Any:
    if not _is_stand_in(img):
        return NotImplemented
    _, height, width = transforms.F.get_dimensions(img)
    return random_window(height, width, scale, ratio, _logarithms(*ratio))


def window_over_boxes(step: Any, height: int, width: int, boxes: Array) -> dict[str, Any]:
    """The parameters that a `RandomIoUCrop` draws, for corners in float32. All of its arithmetic is in that dtype."""
    _require_usual_draws()
    require(all(type(number) in (int, float) for number in (step.min_scale, step.max_scale, *step.options)))
    require(step.max_scale >= step.min_scale >= 2 / min(height, width) and np.isfinite(boxes).all() and step.options)
    least, spread = np.float32(step.min_scale), np.float32(step.max_scale - step.min_scale)
    sides, pair = np.array([width, height], np.float32), _numbers.pair
    drawn, starts, ends = pair.numpy(), boxes[:, :2], boxes[:, 2:]
    centres, areas = np.float32(0.5) * (starts + ends), (ends - starts).prod(1)
    require((areas >= 0).all())
    while (least_overlap := step.options[_numbers.whole.random_(0, len(step.options)).item()]) < 1:
        for _ in range(step.trials):
            pair.uniform_()
            size = np.trunc(sides * (least + spread * drawn))
            across, down = map(int, size.tolist())
            if not step.min_aspect_ratio <= across / down <= step.max_aspect_ratio:
                continue
            pair.uniform_()
            start = np.trunc((sides - size) * drawn)
            end = start + size
            is_within = ((start < centres) & (centres < end)).all(1)
            shared = np.maximum(np.minimum(ends, end) - np.maximum(starts, start), 0).prod(1)
            overlaps = shared / (areas + size[0] * size[1] - shared)
            if (is_within & (overlaps >= np.float32(least_overlap))).any():
                window = {"top": int(start[1]), "left": int(start[0]), "height": down, "width": across}
                return window | {"is_within_crop_area": torch.from_numpy(is_within)}
    return {}


def _draw_and_bound(step: Any) -> tuple[float, float]:
    """A draw, and the step's chance as the float32 that it is compared as."""
    _require_usual_draws()
    require(type(step.p) in (int, float))
    (bound,) = struct.unpack("f", struct.pack("f", step.p))
    return _numbers.real.uniform_().item(), bound


def _handle_chance(class_name: str, change: Callable[[Any, Any], Any]) -> None:
    @LIBRARY.wraps(f"{_STEPS}:{class_name}.forward")
    def forward(_: Real, step: Any, img: Any) -> Any:
        if not _is_stand_in(img):
            return NotImplemented
        draw, bound = _draw_and_bound(step)
        return Unstoppable(change, step, img) if draw < bound else img


_handle_chance("RandomHorizontalFlip", lambda _, image: transforms.F.hflip(image))
_handle_chance("RandomVerticalFlip", lambda _, image: transforms.F.vflip(image))
_handle_chance(
    "RandomGrayscale",
    lambda _, image: transforms.F.rgb_to_grayscale(image, num_output_channels=transforms.F.get_dimensions(image)[0]),
)


@LIBRARY.wraps(f"{_STEPS}:RandomApply.forward")
def _sometimes(_: Real, step: Any, img: Any) -> Any:
    if not _is_stand_in(img):
        return NotImplemented
    draw, bound = _draw_and_bound(step)
    return (
        img if bound < draw else Unstoppable(functools.reduce, lambda image, inner: inner(image), step.transforms, img)
    )


@LIBRARY.wraps(f"{_STEPS}:ColorJitter.forward")
def _jitter(_: Real, step: Any, img: Any) -> Any:
    return (
        Unstoppable(_jittered, step, img)
        if type(step) is transforms.ColorJitter and _is_stand_in(img)
        else NotImplemented
    )


def _jittered(step: Any, image: Any) -> Any:
    order, *factors = step.get_params(step.brightness, step.contrast, step.saturation, step.hue)
    for place in order.tolist() if isinstance(order, torch.Tensor) else order:
        if factors[place] is not None:
            name = ("adjust_brightness", "adjust_contrast", "adjust_saturation", "adjust_hue")[place]
            image = getattr(transforms.F, name)(image, factors[place])
    return image


_POLICIES = "TrivialAugmentWide", "RandAugment", "AutoAugment"


@functools.lru_cache(64)
def _table(real: Real, *arguments: Any) -> Any:
    return real(None, *arguments)


@LIBRARY.wraps(*(f"torchvision.transforms.autoaugment:{name}._augmentation_space" for name in _POLICIES))
def _magnitudes(real: Real, step: Any, *arguments: Any) -> Any:
    """It is made anew for each image, and only read."""
    _require_usual_draws()
    require(type(step).__module__ == autoaugment.__name__)
    return _table(real, *arguments)
