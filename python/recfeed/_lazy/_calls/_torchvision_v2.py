"""What torchvision's v2 does in its own way."""

from collections.abc import Callable
from typing import Any

import torch
from torchvision.transforms import v2
from torchvision.tv_tensors import BoundingBoxFormat

from .._fetch import current
from .._picture import require
from .._tensor import content_of, is_lazy
from .._wrapping import Library
from ._torch_collating import batch_of, is_ordinary
from ._torch_geometry import CURVES, changed, planes_in
from ._torchvision import normalize
from ._torchvision_draws import LIBRARY as DRAWS
from ._torchvision_draws import random_window, window_over_boxes
from ._torchvision_kernels import kernel_registries

Real = Callable[..., Any]

LIBRARY = Library()
LIBRARY.registries = kernel_registries
_KERNELS = "torchvision.transforms.v2.functional"

# They were private before torchvision 0.21.
_MAKE_PARAMS = "make_params" if "make_params" in vars(v2.MixUp) else "_get_params"
_TRANSFORM = "transform" if "transform" in vars(v2.MixUp) else "_transform"


@LIBRARY.wraps(f"torchvision.transforms.v2._geometry:RandomResizedCrop.{_MAKE_PARAMS}")
def _window(_: Real, step: Any, flat_inputs: Any) -> Any:
    require(DRAWS.is_on)
    height, width = v2.query_size(flat_inputs)
    window = random_window(height, width, step.scale, step.ratio, step._log_ratio.tolist())
    return dict(zip(("top", "left", "height", "width"), window, strict=True))


@LIBRARY.wraps(f"torchvision.transforms.v2._geometry:RandomIoUCrop.{_MAKE_PARAMS}")
def _window_over_boxes(_: Real, step: Any, flat_inputs: Any) -> Any:
    require(DRAWS.is_on)
    boxes = v2._utils.get_bounding_boxes(flat_inputs)
    require(boxes.format == BoundingBoxFormat.XYXY and boxes.dtype == torch.float32)
    height, width = v2.query_size(flat_inputs)
    return window_over_boxes(step, height, width, boxes.as_subclass(torch.Tensor).numpy())


# The single calls of the next kernels would be recorded too, but they take as long as the rendering.


@LIBRARY.wraps(f"{_KERNELS}._geometry:resized_crop_image")
def _resized_crop(
    real: Real, image: Any, top: Any, left: Any, height: Any, width: Any, size: Any, interpolation: Any, antialias: Any
) -> Any:
    require(is_lazy(image) and type(size) in (tuple, list))
    content, (down, across) = planes_in(image), size
    require(all(type(number) is int for number in (top, left, height, width, down, across)))
    require((down, across) != (height, width) and content.dtype == "uint8")
    picture = content.picture.window(left, top, (width, height))
    picture = picture.resized((across, down), CURVES[getattr(interpolation, "value", interpolation)], bool(antialias))
    arguments = top, left, height, width, [down, across], interpolation, antialias
    return changed(image, content, lambda tensor: real(tensor, *arguments), picture=picture)


@LIBRARY.wraps(f"{_KERNELS}._misc:to_dtype_image")
def _to_floats(real: Real, image: Any, dtype: Any = torch.float32, scale: Any = False) -> Any:
    require(is_lazy(image) and image.dtype == torch.uint8 and dtype == torch.float32 and scale is True)
    fractions = (1 / 255,) * 3
    return changed(image, content_of(image), lambda tensor: real(tensor, dtype, True), dtype="float32", scale=fractions)


@LIBRARY.wraps(f"{_KERNELS}._misc:normalize_image")
def _normalize(real: Real, image: Any, mean: Any, std: Any, inplace: bool = False) -> Any:
    return normalize(real, image, mean, std, inplace)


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
