"""The steps of timm's own that `create_transform` puts among torchvision's."""

import math
from typing import Any

from .. import transforms as T
from ._common import Translator, Values, kernel, library_and_name, require, to_floats, to_tensor


def _each_interpolation(step: Any, values: Values, make: Any) -> Any:
    if isinstance(step.interpolation, (tuple, list)):
        return T.OneOf([make(values.filter(one)) for one in step.interpolation])
    return make(values.filter(step.interpolation))


def _random_resized_crop(step: Any, values: Values) -> Any:
    return _each_interpolation(
        step, values, lambda filter: T.RandomResizedCrop(step.size, step.scale, step.ratio, filter)
    )


def _resize_keep_ratio(step: Any, values: Values) -> Any:
    scale = (step.random_scale_prob, step.random_scale_range, step.random_scale_area)
    ratio = (step.random_aspect_prob, step.random_aspect_range)
    return _each_interpolation(
        step, values, lambda filter: T.ResizeKeepRatio(step.size, step.longest, *scale, *ratio, filter)
    )


def _settings(operation: Any) -> tuple[Any, ...]:
    require(library_and_name(operation) == ("timm", "AugmentOp"), f"it holds {operation!r}")
    require(operation.name not in ("TranslateX", "TranslateY", "GaussianBlur"), f"it holds {operation.name}")
    require(operation.hparams.get("translate_pct", 0.45) == 0.45, "it has another translate_pct")
    resample = operation.kwargs["resample"]
    kernels = sorted(map(kernel, resample if isinstance(resample, (tuple, list)) else [resample]))
    require(len(kernels) == 1 or kernels == ["bilinear", "cubic"], f"its interpolation is {resample}")
    deviation = None if operation.magnitude_std == math.inf else max(operation.magnitude_std, 0)
    fill = tuple(operation.kwargs["fillcolor"])
    return deviation, operation.magnitude_max or 10, kernels[0] if len(kernels) == 1 else "random", fill


def _policy(sequences: Any, count: int, weights: Any) -> T.TimmAugment:
    settings = {_settings(operation) for sequence in sequences for operation in sequence}
    require(len(settings) == 1, "its operations differ in their settings")
    deviation, most, kernel, fill = settings.pop()
    table = [[(one.name.removesuffix("Rel"), one.prob, one.magnitude) for one in sequence] for sequence in sequences]
    weights = () if weights is None else weights
    return T.TimmAugment(
        count, magnitude_std=deviation, magnitude_max=most, choices=table, weights=weights, kernel=kernel, fill=fill
    )


def _erasing(step: Any, values: Values) -> Any:
    least, most = map(math.exp, step.log_aspect_ratio)
    value: Any = "noise" if step.per_pixel else "random_color" if step.rand_color else 0
    return T.RandomErasing(
        step.probability, (step.min_area, step.max_area), (least, most), value, (step.min_count, step.max_count)
    )


TIMM: dict[str, Translator] = {
    "RandomResizedCropAndInterpolation": _random_resized_crop,
    "ResizeKeepRatio": _resize_keep_ratio,
    "CenterCropOrPad": lambda step, values: T.CropOrPad(step.size, False, values.fill(step.fill), step.padding_mode),
    "RandAugment": lambda step, _: _policy([[one] for one in step.ops], step.num_layers, step.choice_weights),
    "AutoAugment": lambda step, _: _policy(step.policy, 1, None),
    "RandomErasing": _erasing,
    "MaybeToTensor": to_floats,
    "MaybePILToTensor": to_tensor,
    "ToNumpy": to_tensor,
}
