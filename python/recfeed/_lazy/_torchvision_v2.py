"""What torchvision's v2 does in its own way."""

from collections.abc import Callable
from typing import Any

import torch
from torchvision.transforms import v2

from ._collating import batch_of, is_ordinary
from ._fetch import current
from ._picture import require
from ._tensor import is_lazy
from ._torchvision import gaussian_blur
from ._torchvision_draws import LIBRARY as DRAWS
from ._torchvision_draws import random_window
from ._wrapping import Library

Real = Callable[..., Any]

LIBRARY = Library()
LIBRARY.registries = lambda: v2.functional._utils._KERNEL_REGISTRY.values()

# They were private before torchvision 0.21.
_MAKE_PARAMS = "make_params" if "make_params" in vars(v2.MixUp) else "_get_params"
_TRANSFORM = "transform" if "transform" in vars(v2.MixUp) else "_transform"


@LIBRARY.wraps("torchvision.transforms.v2.functional._misc:gaussian_blur_image")
def _gaussian_blur(real: Real, image: Any, kernel_size: Any, sigma: Any = None) -> Any:
    return gaussian_blur(real, image, kernel_size, sigma) if is_lazy(image) else NotImplemented


@LIBRARY.wraps(f"torchvision.transforms.v2._geometry:RandomResizedCrop.{_MAKE_PARAMS}")
def _window(_: Real, step: Any, flat_inputs: Any) -> Any:
    require(DRAWS.is_on)
    height, width = v2.query_size(flat_inputs)
    window = random_window(height, width, step.scale, step.ratio, step._log_ratio.tolist())
    return dict(zip(("top", "left", "height", "width"), window, strict=True))


def _is_rendered_batch(mixer: Any, batch: Any, params: Any) -> bool:
    fetch = current.fetch
    if fetch is None or not fetch.rendered or batch is params["labels"] or not is_ordinary(batch):
        return False
    mixer._check_image_or_video(batch, batch_size=params["batch_size"])
    return True


@LIBRARY.wraps(f"torchvision.transforms.v2._augment:MixUp.{_TRANSFORM}")
def _mix_up(_: Real, mixer: Any, inpt: Any, params: Any) -> Any:
    """torchvision's own makes two fresh copies of the batch."""
    require(_is_rendered_batch(mixer, inpt, params) and inpt.dtype == torch.float32)
    mixed = batch_of(inpt.shape, inpt.dtype)
    torch.lerp(inpt[:-1], inpt[1:], params["lam"], out=mixed[1:])
    torch.lerp(inpt[-1], inpt[0], params["lam"], out=mixed[0])
    return mixed


@LIBRARY.wraps(f"torchvision.transforms.v2._augment:CutMix.{_TRANSFORM}")
def _cut_mix(_: Real, mixer: Any, inpt: Any, params: Any) -> Any:
    require(_is_rendered_batch(mixer, inpt, params))
    left, top, right, bottom = params["box"]
    mixed = batch_of(inpt.shape, inpt.dtype).copy_(inpt)
    mixed[1:, ..., top:bottom, left:right] = inpt[:-1, ..., top:bottom, left:right]
    mixed[0, ..., top:bottom, left:right] = inpt[-1, ..., top:bottom, left:right]
    return mixed
