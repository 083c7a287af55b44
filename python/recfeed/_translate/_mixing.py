"""The libraries' objects that mix a batch."""

import dataclasses
from typing import Any

from .._arguments import ArgumentError
from .._mix import Mix
from ._common import Untranslatable, is_altered, library_and_name, require


def translate_mix(mix: Any) -> Mix:
    try:
        return _mix(mix)
    except Untranslatable as why:
        raise ArgumentError(f"mix is {mix!r}, which cannot run natively: {why}") from None


def _mix(mix: Any) -> Mix:
    require(not is_altered(mix), "a forward hook, or a method that was replaced, may do anything")
    match library_and_name(mix):
        case _ if isinstance(mix, Mix):
            return mix
        case "v2", "MixUp" | "CutMix" as name:
            require(mix.num_classes is not None, "it needs num_classes")
            return Mix(mix.num_classes, **{name.lower(): mix.alpha})
        case "v2", "RandomChoice":
            return _choice([_mix(one) for one in mix.transforms], mix.p)
        case "v2", "RandomApply" | "Compose" if len(mix.transforms) == 1:
            inner = _mix(mix.transforms[0])
            return dataclasses.replace(inner, probability=inner.probability * getattr(mix, "p", 1))
        case "timm", "Mixup" | "FastCollateMixup":
            require(mix.correct_lam and mix.mode != "half", "it needs correct_lam, and another mode than half")
            require(not getattr(mix, "multi_label", False), "it is for several labels")
            probability = mix.mix_prob if mix.mixup_enabled else 0
            alphas = (mix.mixup_alpha, mix.cutmix_alpha)
            return Mix(
                mix.num_classes, *alphas, mix.label_smoothing, probability, mix.switch_prob, mix.cutmix_minmax, mix.mode
            )
    raise Untranslatable(
        "it must be a recfeed.Mix, torchvision's MixUp, CutMix or a RandomChoice of both, or timm's Mixup"
    )


def _choice(choices: list[Mix], weights: list[float]) -> Mix:
    if len(choices) == 1:
        return choices[0]
    require(len(choices) == 2, "it chooses among more than two")
    (blend, _), (paste, share) = sorted(zip(choices, weights, strict=True), key=lambda choice: choice[0].cutmix)
    is_plain = blend == Mix(blend.classes, mixup=blend.mixup) and paste == Mix(blend.classes, cutmix=paste.cutmix)
    require(is_plain, "it must choose between one MixUp and one CutMix of the same classes")
    return Mix(blend.classes, blend.mixup, paste.cutmix, cutmix_probability=share / sum(weights))
