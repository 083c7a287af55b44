"""Every transform of torchvision and timm, on lazy images and on real ones."""

import inspect
import random
import warnings

import pytest
import timm.data
import torch
from beside import assert_recorded, assert_within_rounding, both_ways, encoded, opened
from PIL import Image
from torch.utils.data import default_collate
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

from recfeed._lazy._calls._torchvision_draws import random_window

JPEGS = [encoded(0), encoded(1, size=(61, 83), subsampling=0), encoded(2, size=(150, 40)), encoded(3, "L")]
BICUBIC, BILINEAR = v1.InterpolationMode.BICUBIC, v1.InterpolationMode.BILINEAR

# For each transform that is recorded, the arguments of some instances.
ON_IMAGES = {
    "AutoAugment": [{}, {"policy": v1.AutoAugmentPolicy.SVHN, "interpolation": BILINEAR, "fill": 128}],
    "CenterCrop": [{"size": 50}],
    "ColorJitter": [{"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.3}, {"hue": 0.01}],
    "FiveCrop": [{"size": 30}],
    "GaussianBlur": [{"kernel_size": 5}, {"kernel_size": (23, 3)}],
    "Grayscale": [{}, {"num_output_channels": 3}],
    "Pad": [{"padding": [1, 2, 3, 4], "padding_mode": mode} for mode in ("constant", "edge", "reflect", "symmetric")],
    "RandAugment": [{}, {"num_ops": 3, "interpolation": BILINEAR}],
    "RandomAdjustSharpness": [{"sharpness_factor": 2}],
    "RandomAffine": [{"degrees": 30, "translate": (0.1, 0.1), "scale": (0.8, 1.2), "shear": 10, "fill": 50}],
    "RandomApply": [{"transforms": [v1.CenterCrop(30), v1.Grayscale()], "p": 0.6}],
    "RandomAutocontrast": [{}],
    "RandomCrop": [{"size": 64, "padding": 4, "pad_if_needed": True}],
    "RandomEqualize": [{}],
    "RandomGrayscale": [{"p": 0.5}],
    "RandomHorizontalFlip": [{}],
    "RandomInvert": [{}],
    "RandomPosterize": [{"bits": 3}],
    "RandomResizedCrop": [{"size": 48}, {"size": (30, 60), "scale": (0.9, 1), "interpolation": BICUBIC}],
    "RandomRotation": [{"degrees": 40, "expand": True, "interpolation": BILINEAR}],
    "RandomSolarize": [{"threshold": 128}],
    "RandomVerticalFlip": [{}],
    "Resize": [{"size": 40}, {"size": (99, 99), "interpolation": BICUBIC}],
    "TenCrop": [{"size": 30}],
    "TrivialAugmentWide": [{}, {"interpolation": BILINEAR}],
    "RGB": [{}],
    "Identity": [{}],
    "RandomResize": [{"min_size": 30, "max_size": 60}],
    "RandomShortestSize": [{"min_size": [30, 50]}],
    "RandomZoomOut": [{"fill": {Image.Image: 100, "others": 0}}],
    "ScaleJitter": [{"target_size": (60, 60)}],
}
OTHER_ARGUMENTS = {
    "Compose": {"transforms": [v1.CenterCrop(30)]},
    "ConvertBoundingBoxFormat": {"format": "XYWH"},
    "ConvertImageDtype": {"dtype": torch.float32},
    "JPEG": {"quality": 50},
    "Lambda": {"lambd": lambda image: image},
    "LinearTransformation": {"transformation_matrix": torch.eye(4), "mean_vector": torch.zeros(4)},
    "Normalize": {"mean": [0.5], "std": [0.2]},
    "RandomChoice": {"transforms": [v1.CenterCrop(30), v1.Resize(20)]},
    "RandomErasing": {"p": 1, "value": "random"},
    "RandomOrder": {"transforms": [v1.CenterCrop(30), v1.Resize(20)]},
    "SetClampingMode": {"clamping_mode": "soft"},
    "ToDtype": {"dtype": torch.float32, "scale": True},
    "UniformTemporalSubsample": {"num_samples": 2},
}


def transforms_in(module):
    classes = inspect.getmembers(module, inspect.isclass)
    steps = [name for name, kind in classes if "__call__" in dir(kind) and name != "Transform"]
    return [pytest.param(getattr(module, name), id=f"{module.__name__[11:]}.{name}") for name in steps]


def as_tensors(value):
    if isinstance(value, tuple):
        return [as_tensors(part) for part in value]
    return v1.functional.pil_to_tensor(value) if isinstance(value, Image.Image) else value


def image_for(seed):
    image = opened(JPEGS[seed % len(JPEGS)])
    return image.convert("RGB") if seed % 8 < 4 else image


@pytest.mark.parametrize("kind", transforms_in(v1) + transforms_in(v2))
def test_each_transform_of_torchvision(kind):
    warnings.simplefilter("ignore")
    forms = [lambda image: image, v1.PILToTensor(), v1.ToTensor(), v2.ToImage()]
    for options in ON_IMAGES.get(kind.__name__, [OTHER_ARGUMENTS.get(kind.__name__, {})]):
        step = kind(**options)
        if kind.__name__ in ON_IMAGES:
            assert_recorded(lambda seed, step=step: as_tensors(step(image_for(seed))), 24)
        levels = [0]
        for seed in range(8):
            form = forms[seed // 2]
            levels += both_ways(lambda: as_tensors(step(form(image_for(3 * seed)))), seed)[0]  # noqa: B023
        assert_within_rounding(levels)


@pytest.mark.parametrize("module", [v1, v2])
def test_the_usual_endings(module):
    endings = [
        [module.ToTensor() if module is v1 else v1.ToTensor(), module.Normalize([0.4] * 3, [0.2, 0.3, 0.4])],
        [module.PILToTensor(), module.ConvertImageDtype(torch.float32), module.RandomErasing(1, value="random")],
        [v2.ToImage(), v2.ToDtype({tv_tensors.Image: torch.half, "others": None}, True), v2.RandomErasing(1)],
        [v2.ToImage(), v2.ToDtype(torch.float32, True), v2.Normalize([0.5], [0.5], True), v2.ToPureTensor()],
    ]
    for ending in endings:
        assert_recorded(lambda seed, ending=ending: module.Compose(ending)(image_for(seed).convert("RGB")))


def test_a_random_window_is_torchvisions_very_own():
    sizes = random.Random(1)
    for seed in range(3000):
        height, width = sizes.randint(1, 9000), sizes.randint(1, 9000)
        scale, ratio = sizes.choice([(0.08, 1.0), (0.9, 1), (1, 1)]), sizes.choice([(3 / 4, 4 / 3), (1, 1), (0.1, 2)])
        torch.manual_seed(seed)
        theirs = (
            v1.RandomResizedCrop.get_params(torch.empty(1, height, width, device="meta"), scale, ratio),
            torch.rand(1),
        )
        torch.manual_seed(seed)
        assert (random_window(height, width, scale, ratio, torch.tensor(ratio).log().tolist()), torch.rand(1)) == theirs


@pytest.mark.parametrize("mix", [v2.MixUp(num_classes=4), v2.CutMix(num_classes=4)], ids=str)
def test_mixing_after_collation(mix):
    def batch(_):
        return mix(*default_collate([(v1.ToTensor()(image_for(n).resize((90, 90))), n) for n in range(4)]))

    assert_recorded(batch, 4)


@pytest.mark.parametrize(
    "options",
    [
        {"is_training": False},
        {"is_training": False, "crop_mode": "border", "crop_pct": 0.9},
        {
            "color_jitter": 0.4,
            "vflip": 0.5,
            "re_prob": 0.9,
            "re_mode": "pixel",
            "re_count": 2,
            "interpolation": "random",
        },
        {"train_crop_mode": "rkrc", "grayscale_prob": 0.5, "gaussian_blur_prob": 0.5, "color_jitter_prob": 0.8},
        {"use_prefetcher": True, "auto_augment": "rand-m9-mstd0.5-inc1"},
        *({"auto_augment": policy} for policy in ("rand-m7-n3", "original", "v0", "3a")),
    ],
    ids=str,
)
def test_the_recipes_of_timm_are_recorded(options):
    steps = timm.data.create_transform(48, **{"is_training": True} | options)
    assert_recorded(lambda seed: steps(image_for(seed).convert("RGB")), 24, span=4.5)


@pytest.mark.parametrize("name", timm.data.auto_augment.NAME_TO_OP)
def test_each_operation_of_timm(name):
    step = timm.data.auto_augment.AugmentOp(name, 1, 7)
    levels = [
        both_ways(lambda seed=seed: as_tensors(step(image_for(seed).convert("RGB"))), seed)[0][0] for seed in range(6)
    ]
    assert_within_rounding(levels)


@pytest.mark.parametrize("collate", [timm.data.loader.fast_collate, timm.data.FastCollateMixup(0.8, 1, num_classes=4)])
def test_the_collation_of_timm(collate):
    assert_recorded(lambda _: collate([(as_tensors(image_for(n).resize((40, 40))), n) for n in range(4)]), 4)
