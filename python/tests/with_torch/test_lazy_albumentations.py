"""Albumentations on lazy arrays."""

import inspect
import os
import random
import warnings

import cv2
import numpy as np
import pytest
from beside import assert_recorded, both_ways, encoded

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"

import albumentations as A  # noqa: E402
from albumentations.pytorch import ToTensorV2  # noqa: E402

JPEGS = [encoded(0), encoded(1, size=(61, 83)), encoded(2, progressive=True), encoded(3, "L")]


def augmented(steps, seed, **others):
    image = cv2.cvtColor(cv2.imdecode(np.frombuffer(JPEGS[seed % 4], np.uint8), cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
    steps.set_random_state(np.random.default_rng(seed), random.Random(seed))
    return steps(image=image, **{name: make(image.shape[:2]) for name, make in others.items()})


RECORDED = [
    *(A.HorizontalFlip(1), A.VerticalFlip(1), A.RandomRotate90(1), A.Transpose(1), A.D4()),
    *(
        A.Resize(40, 50),
        A.LongestMaxSize(50),
        A.SmallestMaxSize(100, interpolation=cv2.INTER_CUBIC),
        A.RandomScale(p=1),
    ),
    *(A.RandomCrop(40, 50), A.CenterCrop(40, 50), A.RandomResizedCrop((48, 48)), A.PadIfNeeded(100, 100, fill=114)),
    A.PadIfNeeded(100, 100, border_mode=cv2.BORDER_REFLECT_101),
    *(
        A.Affine((0.8, 1.2), 0.1, rotate=(-30, 30), p=1),
        A.Rotate(p=1),
        A.Rotate(20, border_mode=cv2.BORDER_REFLECT, p=1),
    ),
    *(A.RandomBrightnessContrast(p=1), A.HueSaturationValue(p=1), A.ColorJitter(hue=0.1, p=1), A.RandomGamma(p=1)),
    *(A.GaussianBlur(p=1), A.CoarseDropout(p=1), A.CoarseDropout(fill=(1, 2, 3), p=1), A.ToFloat()),
    *(A.Normalize(), A.Normalize(0.5, 0.5), ToTensorV2()),
]


def name_of(step):
    return type(step).__name__


@pytest.mark.parametrize("step", RECORDED, ids=name_of)
def test_a_usual_transform_is_recorded(step):
    def make(seed):
        image = augmented(A.Compose([step]), seed)["image"]
        waiting.append(getattr(getattr(image, "_cell", None), "content", None) is not None)
        return image

    waiting = []
    assert_recorded(make)
    assert waiting == [True, False] * 8


def with_defaults():
    for kind in vars(A).values():
        if inspect.isclass(kind) and issubclass(kind, A.ImageOnlyTransform | A.DualTransform):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                try:
                    yield kind(p=1)
                except (TypeError, ValueError, ImportError):
                    continue


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("step", list(with_defaults()), ids=name_of)
def test_every_transform_gives_what_it_gives_on_real_arrays(step):
    """Its input is exact, since many magnify rounding."""
    for seed in range(3):
        levels, _ = both_ways(lambda seed=seed: augmented(A.Compose([step]), seed))
        assert max(levels, default=0) < 1.5


def test_the_part_before_an_unrecorded_transform_runs_natively():
    for other in A.Blur(p=1), A.MotionBlur(p=1), A.GaussNoise(p=1):
        steps = A.Compose([A.RandomResizedCrop((48, 48)), other, A.Normalize(), ToTensorV2()])
        assert_recorded(lambda seed, steps=steps: augmented(steps, seed), span=4.4)


def test_masks_boxes_and_keypoints_are_albumentations_own():
    geometry = [
        A.RandomScale(p=1),
        A.PadIfNeeded(80, 80, fill_mask=255),
        A.RandomCrop(64, 64),
        A.Rotate(),
        A.HorizontalFlip(),
    ]
    steps = A.Compose(
        [*geometry, A.HueSaturationValue(), A.Normalize(), ToTensorV2()],
        A.BboxParams("pascal_voc"),
        A.KeypointParams("xy"),
    )

    def make(seed):
        made = augmented(
            steps,
            seed,
            mask=lambda shape: np.indices(shape).sum(0).astype(np.uint8),
            bboxes=lambda _: [[10, 10, 50, 40, 1]],
            keypoints=lambda _: [[30, 30]],
        )
        return made | {"mask": made["mask"].long()}

    assert_recorded(make, span=4.4)
