"""Each step against the library's own, on Pillow images. Blur and all that follows `ToTensor` are its tensor form."""

import contextlib
import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import timm.data
import torch
import torchvision
from PIL import Image, ImageDraw, ImageFilter
from torchvision import transforms as v1
from torchvision.transforms import InterpolationMode, v2

import recfeed
from recfeed import transforms as T

NEAREST, BILINEAR, BICUBIC = InterpolationMode.NEAREST, InterpolationMode.BILINEAR, InterpolationMode.BICUBIC
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
WIDTH, HEIGHT = 91, 67


def pictures():
    rng = np.random.default_rng(0)
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    shapes = Image.fromarray(np.stack([x * 2, y * 3, 128 + 90 * np.sin(x / 5)], -1).astype(np.uint8))
    ImageDraw.Draw(shapes).ellipse((20, 10, 60, 50), (250, 30, 90))
    noise = Image.fromarray(rng.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8))
    dull = Image.fromarray(rng.integers(90, 140, (HEIGHT, WIDTH, 3), np.uint8))
    return [shapes, noise, dull, Image.new("RGB", (WIDTH, HEIGHT), (255, 255, 255))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for number, picture in enumerate(pictures()):
        picture.save(folder / f"{number}.png")
    return folder


def worst_mean_difference(ours, theirs):
    assert [np.shape(one) for one in ours] == [np.shape(one) for one in theirs]
    return max(np.abs(np.asarray(a, float) - np.asarray(b, float)).mean() for a, b in zip(ours, theirs, strict=True))


def fixed_steps(tv):
    yield from [
        tv.Resize(40),
        tv.Resize((30, 120), BICUBIC),
        tv.Resize(33, NEAREST),
        tv.Resize(50, InterpolationMode.LANCZOS),
    ]
    yield from [tv.CenterCrop(size) for size in (20, 22, (80, 50), 100)]
    yield from [
        tv.Pad((1, 2, 3, 4), (9, 99, 199)),
        *(tv.Pad((5, 60), padding_mode=mode) for mode in ("edge", "reflect", "symmetric")),
    ]
    yield tv.RandomCrop((HEIGHT + 6, WIDTH + 4), (1, 2, 3, 4), fill=77)
    yield from [tv.RandomHorizontalFlip(1), tv.RandomVerticalFlip(1), tv.Grayscale(3), tv.RandomGrayscale(1)]
    for kernel in (NEAREST, BILINEAR, BICUBIC):
        yield from (tv.RandomRotation((angle, angle), kernel, fill=(200, 0, 90)) for angle in (-33, 90))
        yield tv.RandomAffine((20, 20), None, (1.2, 1.2), (10, 10, -25, -25), kernel, fill=50)
    for factor in (0.3, 1.7):
        yield from (tv.ColorJitter(**{name: (factor, factor)}) for name in ("brightness", "contrast", "saturation"))
        yield from [
            tv.RandomAdjustSharpness(factor, 1),
            tv.GaussianBlur((9, 3), factor),
            tv.GaussianBlur(23, 2 * factor),
        ]
    yield from (tv.ColorJitter(hue=(turns, turns)) for turns in (-0.5, -0.07, 0.002, 0.31))
    yield from [
        tv.RandomInvert(1),
        tv.RandomAutocontrast(1),
        tv.RandomEqualize(1),
        tv.RandomSolarize(100, 1),
        tv.RandomPosterize(3, 1),
    ]
    yield tv.RandomApply([tv.RandomInvert(1), tv.Compose([tv.RandomPosterize(2, 1), tv.Pad(1)])], 1)
    yield tv.RandomChoice([tv.RandomInvert(1), tv.RandomEqualize(1)], [0, 1])


@pytest.mark.parametrize(
    "step", [*fixed_steps(v1), *fixed_steps(v2)], ids=lambda step: " ".join(repr(step).split())[:70]
)
def test_a_fixed_step_is_within_a_level_of_torchvision(step, folder):
    ours = [recfeed.decode(path.read_bytes(), step) for path in sorted(folder.iterdir())]
    assert worst_mean_difference(ours, [step(picture) for picture in pictures()]) < 1


@pytest.mark.parametrize("sigma", [0.1, 0.6, 2, 9])
def test_the_blur_without_a_size_is_pillows(sigma):
    ours = [T.GaussianBlur(sigma)(np.asarray(picture)) for picture in pictures()]
    assert worst_mean_difference(ours, [picture.filter(ImageFilter.GaussianBlur(sigma)) for picture in pictures()]) < 1


def test_a_translation_moves_by_whole_pixels():
    ours = [T.Warp(translate_x=(0.1, 0.1), translate_y=(-0.2, -0.2))(np.asarray(picture)) for picture in pictures()]
    theirs = [v2.functional.affine(picture, 0, [9, -13], 1, [0, 0]) for picture in pictures()]
    assert worst_mean_difference(ours, theirs) == 0


CROP = v2.CenterCrop(40)
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
# Each with what one level comes to.
RECIPES = {
    "scaled": (v1.Compose([v1.CenterCrop(40), v1.ToTensor()]), 1 / 255),
    "normalised": (v1.Compose([v1.Resize(48), v1.CenterCrop(41), v1.ToTensor(), v1.Normalize(MEAN, STD)]), 1 / 58),
    "bytes": (v2.Compose([CROP, v2.PILToTensor()]), 1),
    "unscaled": (v2.Compose([CROP, v2.ToImage(), v2.ToDtype(torch.float16)]), 1),
    "on floats": (
        v2.Compose([*TO_FLOATS, CROP, v2.RandomSolarize(0.5, 1), v2.Pad(2, 0.2), v2.Normalize([0.5], [0.25])]),
        1 / 64,
    ),
    "resized last": (v2.Compose([*TO_FLOATS, v2.Normalize(MEAN, STD), v2.Resize((30, 30), antialias=False)]), 1 / 58),
    "grey": (v1.Compose([v1.Resize((20, 30)), v1.Grayscale(), v1.ToTensor(), v1.Normalize([0.5], [0.5])]), 1 / 127),
    "grey, then RGB": (v2.Compose([CROP, v2.Grayscale(), v2.RGB(), *TO_FLOATS, v2.Normalize(MEAN, STD)]), 1 / 58),
    "grey, then three": (v1.Compose([CROP, v1.RandomInvert(1), v1.Grayscale(), v1.Grayscale(3), v1.PILToTensor()]), 1),
    "grey tensor in v1": (v1.Compose([CROP, v1.Grayscale(), v1.PILToTensor(), v1.Grayscale(3)]), 1),
    "grey tensor in v2": (v2.Compose([CROP, v2.Grayscale(), v2.PILToTensor(), v2.Grayscale(3)]), 1),
    "Pillow's is not converted": (v2.Compose([CROP, v2.ToDtype(torch.float32, scale=True), v2.ToImage()]), 1),
    "nor in the older way": (v2.Compose([CROP, v2.ConvertImageDtype(), v2.PILToTensor()]), 1),
    "Pillow's is scaled later": (v2.Compose([CROP, v2.ToDtype(torch.float16), v1.ToTensor()]), 1 / 255),
    "weights": (torchvision.models.ResNet50_Weights.DEFAULT.transforms(crop_size=40, resize_size=45), 1 / 58),
    "timm": (timm.data.create_transform(40, interpolation="bicubic"), 1 / 58),
    "timm squash": (timm.data.create_transform(40, crop_mode="squash", use_prefetcher=True), 1),
    "timm border": (timm.data.create_transform(40, crop_mode="border"), 1 / 58),
    "timm oblong": (timm.data.create_transform((3, 30, 50)), 1 / 58),
}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_gives_the_librarys_dtype_shape_and_scale(name, folder):
    recipe, level = RECIPES[name]
    ours = next(iter(recfeed.ImageLoader(folder, transforms=recipe, framework="torch"))).data
    theirs = torch.stack([torch.as_tensor(recipe(picture)) for picture in pictures()])
    assert ours.dtype == theirs.dtype and worst_mean_difference(ours.numpy(), theirs.numpy()) < level


def test_a_recipe_that_can_only_be_for_tensors_is_given_them(folder):
    recipe = v2.Compose([CROP, v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)])
    ours = next(iter(recfeed.ImageLoader(folder, transforms=recipe))).data
    assert worst_mean_difference(ours, [recipe(v2.ToImage()(picture)) for picture in pictures()]) < 1 / 58


def test_to_tensor_gives_pytorchs_default_dtype_or_is_refused(folder):
    def data():
        return next(iter(recfeed.ImageLoader(folder, transforms=recipe, framework="torch"))).data

    recipe = v1.Compose([CROP, v1.ToTensor()])
    try:
        torch.set_default_dtype(torch.bfloat16)
        torch.testing.assert_close(data(), torch.stack([recipe(picture) for picture in pictures()]))
        torch.set_default_dtype(torch.float64)
        with pytest.raises(ValueError, match="default dtype, which is torch.float64"):
            data()
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize(
    "alter",
    [
        lambda recipe: recipe.register_forward_hook(lambda *_: None),
        lambda recipe: recipe.transforms[0].register_forward_pre_hook(lambda *_: None),
        lambda recipe: recipe.transforms[1].transforms[0].register_forward_hook(lambda *_: None),
        lambda recipe: torch.nn.modules.module.register_module_forward_hook(lambda *_: None),
        lambda recipe: setattr(recipe.transforms[0], "forward", abs),
    ],
)
def test_a_step_with_a_hook_is_not_translated(alter, folder):
    recipe = v2.Compose([v2.CenterCrop(40), v2.RandomApply([v1.RandomInvert()])])
    recfeed.ImageLoader(folder, transforms=recipe)
    with alter(recipe) or contextlib.nullcontext(), pytest.raises(ValueError, match="forward hook"):
        recfeed.ImageLoader(folder, transforms=recipe)


def test_erasing_before_normalize_keeps_its_colour(folder):
    steps = [CROP, *TO_FLOATS, v2.RandomErasing(1, (0.2, 0.3), (1, 1), value=0.25), v2.Normalize(MEAN, STD)]
    white = next(iter(recfeed.ImageLoader(folder, transforms=steps))).data[3]
    assert np.allclose(white.min((1, 2)), (0.25 - np.array(MEAN)) / STD, atol=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.5, "re_mode": "pixel", "interpolation": "random"},
        {"auto_augment": "originalr", "re_prob": 1, "re_mode": "rand", "re_count": 3},
        {"color_jitter_prob": 0.5, "grayscale_prob": 0.2, "gaussian_blur_prob": 0.5, "vflip": 0.5},
        {"train_crop_mode": "rkrc"},
        {"no_aug": True},
    ],
    ids=str,
)
def test_timms_training_recipes_have_its_statistics(options, folder):
    recipe = timm.data.create_transform(32, is_training=True, **options)
    ours = np.concatenate([batch.data for batch in recfeed.ImageLoader(folder, transforms=recipe, sampler=[0] * 3000)])
    picture = pictures()[0]
    theirs = np.stack([recipe(picture) for _ in range(3000)])
    for statistic in (lambda data: data.mean((2, 3)), lambda data: data.std((2, 3))):
        a, b = statistic(ours), statistic(theirs)
        assert (np.abs(a.mean(0) - b.mean(0)) < 5 * b.std(0) * (2 / 3000) ** 0.5 + 0.02).all()


def test_both_forms_of_auto_augment_give_their_table(folder):
    ours = (
        recfeed.ImageLoader(folder, transforms=[CROP, tv.AutoAugment(tv.AutoAugmentPolicy.CIFAR10)]) for tv in (v1, v2)
    )
    first, second = (next(iter(loader)).data for loader in ours)
    imagenet = next(iter(recfeed.ImageLoader(folder, transforms=[CROP, v2.AutoAugment()]))).data
    assert np.array_equal(first, second) and not np.array_equal(first, imagenet)


def test_their_steps_stand_among_ours_and_in_views(folder):
    def data(**options):
        return next(iter(recfeed.ImageLoader(folder, **options))).data

    mixed = [T.Resize(16), T.Sometimes(1, v2.RandomInvert(1)), v1.ToTensor(), T.FlipHorizontal(1)]
    ours = [T.Resize(16), T.Invert(), T.Normalize(std=255), T.FlipHorizontal(1)]
    assert np.array_equal(data(views=[mixed, v1.Compose([CROP, v1.ToTensor()])])[0], data(transforms=ours))


class Crop(v1.CenterCrop):
    pass


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Crop(4), "Crop"),
        (v2.ElasticTransform(), "ElasticTransform"),
        (v1.RandomApply([v1.Lambda(abs)]), "Lambda"),
        (v1.RandomRotation(5, expand=True), "RandomRotation.*expands"),
        (v2.RandomApply(TO_FLOATS), "ToDtype"),
        (v2.ToDtype(torch.float32, scale=True), "ToDtype.*ToImage"),
        (v1.Compose([v1.ConvertImageDtype(torch.float32), v1.ToTensor()]), "ConvertImageDtype.*only tensors"),
        (v2.Compose([v2.Grayscale(), v2.RandomApply([v2.RGB()])]), "RGB.*only some"),
        (v2.Compose([v2.RandomInvert(), v2.Grayscale()]), "Grayscale.*need three"),
        (v2.Compose([v2.Grayscale(), *TO_FLOATS, v2.Normalize(MEAN, STD)]), "Normalize.*channels"),
        (v1.Compose([v1.ToTensor(), v1.Normalize(MEAN, STD), v1.ColorJitter(0.1)]), "ColorJitter.*follows Normalize"),
    ],
)
def test_what_cannot_be_translated_is_named(step, words, folder):
    with pytest.raises(ValueError, match=f"{words}.*Custom"):
        recfeed.ImageLoader(folder, transforms=[CROP, step])


def test_neither_library_is_imported_unasked(folder):
    code = "import recfeed, sys; list(recfeed.ImageLoader(sys.argv[1], 'dino'))\n"
    code += "assert not {'torch', 'timm'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", code, folder], check=True)


def test_the_manuals_example_runs(folder, tmp_path):
    page = (Path(__file__).parents[3] / "docs/augmenting.md").read_text(encoding="utf-8")
    (code,) = re.findall(r"^```python torch\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    with recfeed.Writer(tmp_path / "train.rec") as writer:
        writer.write(0, recfeed.Header(3).pack((folder / "0.png").read_bytes()))
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == "torch.Size([1, 3, 224, 224]) torch.Size([1, 4])"


def test_each_loop_sees_whether_timms_mixup_is_switched_on():
    from timm.data import Mixup

    image = io.BytesIO()
    Image.new("RGB", (8, 8)).save(image, "PNG")
    mix = Mixup(mixup_alpha=8, label_smoothing=0, num_classes=2)
    loader = recfeed.ImageLoader([(image.getvalue(), label) for label in (0, 1)], mix=mix)
    assert next(iter(loader)).labels.max() < 1
    mix.mixup_enabled = False
    assert (next(iter(loader)).labels.tolist(), loader.rows.epoch) == ([[1, 0], [0, 1]], 1)
