"""What each policy draws, against what its library draws. Both run on one picture, and the results are compared."""

from collections import Counter

import numpy as np
import pytest
import timm.data
import torch
from PIL import Image
from timm.data.auto_augment import AugmentOp, auto_augment_transform, rand_augment_transform
from torchvision import transforms as v1
from torchvision.transforms import v2

import recfeed
from recfeed import transforms as T

SIZE = (23, 29)
PICTURE = Image.fromarray(np.random.default_rng(0).integers(30, 220, (*SIZE, 3), np.uint8))
DRAWS = 10_000
TIMM = {"img_mean": (124, 116, 104), "interpolation": Image.Resampling.NEAREST}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("picture")
    PICTURE.save(folder / "0.png")
    return folder


def our_results(folder, step, count=DRAWS, **options):
    options = {"dtype": "uint8", "layout": "nhwc"} | options
    loader = recfeed.ImageLoader(folder, transforms=[T.CenterCrop(SIZE), step], sampler=[0] * count, **options)
    return np.concatenate([batch.data for batch in loader])


def their_results(step, count=DRAWS):
    return np.stack([step(PICTURE) for _ in range(count)])


def have_one_distribution(ours, theirs):
    """A chi-square test at five deviations on the very pictures, over all and for each one alone."""
    a, b = (Counter(picture.tobytes() for picture in results) for results in (ours, theirs))
    terms = [(a[picture] - b[picture]) ** 2 / (a[picture] + b[picture]) for picture in a | b]
    return sum(terms) < len(terms) + 5 * (2 * len(terms)) ** 0.5 and max(terms) < 25


def distance(ours, theirs):
    """Kolmogorov and Smirnov's, in units in which 2 is passed once in 1,500 times."""
    ours, theirs = np.sort(np.ravel(ours)), np.sort(np.ravel(theirs))
    both = np.concatenate([ours, theirs])
    gap = np.abs(
        np.searchsorted(ours, both, "right") / len(ours) - np.searchsorted(theirs, both, "right") / len(theirs)
    )
    return gap.max() * (len(ours) * len(theirs) / len(both)) ** 0.5


POLICIES = {
    "trivial": (T.TrivialAugmentWide(), v1.TrivialAugmentWide()),
    # With a threshold of exactly 85 or 170, v2's solarizing is a level off v1's, which is ours.
    "trivial, translated": v2.TrivialAugmentWide(8, fill=50),
    "rand": (T.RandAugment(), v1.RandAugment()),
    "rand, translated": v2.RandAugment(1, 23),
    "auto": (T.AutoAugment(), v1.AutoAugment()),
    "auto, translated": v1.AutoAugment(v1.AutoAugmentPolicy.SVHN),
    "timm": (T.TimmAugment(magnitude_std=0, kernel="nearest"), rand_augment_transform("rand-m9-inc1", TIMM)),
    "timm, not increasing": rand_augment_transform("rand-m4-n1-p0.8", TIMM),
    "timm, weighted": rand_augment_transform("rand-m7-tweights", TIMM),
    "timm's v0": auto_augment_transform("v0", TIMM),
    "timm's original": auto_augment_transform("original", TIMM),
    "choice": v2.RandomChoice(
        [v2.RandomInvert(0.3), v2.RandomApply([v2.RandomEqualize(1)], 0.6), v2.Grayscale(3)], [3, 2, 1]
    ),
    "jitter's order": v1.ColorJitter((1.5, 1.5), (0.5, 0.5), (1.8, 1.8)),
}


@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_draws_as_its_library_does(name, folder):
    ours, theirs = POLICIES[name] if isinstance(POLICIES[name], tuple) else [POLICIES[name]] * 2
    assert have_one_distribution(our_results(folder, ours), their_results(theirs))


def test_the_comparison_notices_a_wrong_magnitude_or_probability(folder):
    assert not have_one_distribution(our_results(folder, T.RandAugment(magnitude=10)), their_results(v1.RandAugment()))
    theirs, table = their_results(v1.AutoAugment()), v1.AutoAugment().policies
    for first in [("Posterize", 0.8, 8), ("Posterize", 0.4, 3)]:
        assert not have_one_distribution(our_results(folder, T.AutoAugment([(first, table[0][1]), *table[1:]])), theirs)


@pytest.mark.parametrize(
    ("name", "hparams"),
    [
        ("BrightnessIncreasing", {"magnitude_std": 0.5}),
        ("Brightness", {"magnitude_std": 3, "magnitude_max": 12}),
        ("SolarizeAdd", {"magnitude_std": float("inf")}),
        ("Desaturate", {"magnitude_std": 2}),
        ("Rotate", {}),
    ],
)
def test_timms_noise_and_random_kernel_are_its_own(name, hparams, folder):
    policy = timm.data.auto_augment.RandAugment([AugmentOp(name, 1, 9, {"img_mean": (0, 0, 0)} | hparams)], 1)
    ours, theirs = our_results(folder, policy, 3000), their_results(policy, 3000)
    assert distance(ours.std((1, 2, 3)).round(1), theirs.std((1, 2, 3)).round(1)) < 2


def test_erasing_draws_torchvisions_rectangles_and_normal_noise(folder):
    erasing = v2.Compose([v2.PILToTensor(), v2.ToDtype(torch.float32), v2.RandomErasing(0.7, value="random")])
    results = our_results(folder, erasing, 4000, dtype="float32", layout="nchw"), their_results(erasing, 4000)
    ours, theirs = (result[:, 0] < 20 for result in results)
    for axis in (1, 2):
        assert distance(ours.any(axis).sum(1), theirs.any(axis).sum(1)) < 2
        assert distance(ours.any(axis).argmax(1), theirs.any(axis).argmax(1)) < 2
    assert distance(*(result[result < 20][:200_000] for result in results)) < 2


@pytest.mark.parametrize(
    "mix",
    [
        v2.MixUp(alpha=0.2, num_classes=4),
        v2.RandomChoice([v2.CutMix(alpha=1.0, num_classes=4), v2.MixUp(alpha=3.0, num_classes=4)], [3, 1]),
        timm.data.Mixup(0.8, 1.0, prob=0.7, num_classes=4),
        timm.data.Mixup(0.8, mode="elem", label_smoothing=0, num_classes=4),
        timm.data.Mixup(0, cutmix_minmax=(0.2, 0.8), mode="pair", num_classes=4),
    ],
    ids=lambda mix: type(mix).__name__,
)
def test_mixing_pairs_and_draws_as_its_library_does(mix, tmp_path):
    for label in "abcd":
        (tmp_path / label).mkdir()
        PICTURE.resize((4, 4)).save(tmp_path / label / "0.png")
    options = {"batch_size": 4, "sampler": [0, 1, 2, 3] * 1500, "channels": 1, "dtype": "uint8"}
    ours = np.stack(
        [batch.labels.copy() for batch in recfeed.ImageLoader(tmp_path, transforms=T.Resize(128), mix=mix, **options)]
    )
    images = torch.zeros(4, 1, 128, 128)
    theirs = np.stack([mix(images, torch.arange(4))[1] for _ in range(1500)])
    assert np.allclose(ours.mean(0), theirs.mean(0), atol=0.04)
    assert distance(ours[:, 0, 0].round(2), theirs[:, 0, 0].round(2)) < 2
    assert abs(np.mean(ours[:, 0, 0] == ours[:, 3, 3]) - np.mean(np.isclose(theirs[:, 0, 0], theirs[:, 3, 3]))) < 0.07
