"""Lazy images beside Pillow's own."""

import copy
import inspect
import io
import pickle
import random
import threading
import warnings

import numpy as np
import pytest
import torch
from beside import Made, assert_exact, assert_recorded, assert_within_rounding, both_ways, drawn, encoded, opened
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageFile, ImageFilter, ImageOps, ImageStat
from torchvision.transforms import functional as F

from recfeed._lazy._record import pending
from recfeed.torch import DataLoader

TURNED = Image.Exif()
TURNED[0x0112] = 6
JPEGS = [
    encoded(0),
    encoded(1, size=(61, 83), subsampling=0),
    encoded(2, progressive=True),
    encoded(3, "L"),
    encoded(4, size=(75, 75), subsampling=1, exif=TURNED),
]
OTHERS = [encoded(5, "CMYK"), *(encoded(6, mode, "PNG") for mode in ("RGB", "RGBA", "L", "LA", "P", "1", "I;16"))]


def fill_for(image, rng):
    return rng.choice([None, 77, "orange", (200, 30, 90) if image.mode == "RGB" else (9,)])


def box_in(image, rng, margin=0):
    left, top = (rng.randint(-margin, side // 3) for side in image.size)
    return left, top, *(rng.randint(2 * side // 3 + 1, side + margin) for side in image.size)


def size_for(rng):
    return rng.randint(20, 130), rng.randint(20, 130)


def matrix_for(rng):
    scaling = rng.uniform(0.6, 1.4), 0, rng.uniform(-9, 9), 0, rng.choice([1, 0.7]), rng.randint(-9, 9)
    return rng.choice([scaling, (1, rng.uniform(-0.3, 0.3), 0, rng.uniform(-0.3, 0.3), 1, 2)])


def letterboxed(image, rng):
    canvas = Image.new(image.mode, (image.width + 9, image.height - 4), fill_for(image, rng) or 0)
    canvas.paste(image, (rng.randint(-3, 12), rng.randint(-6, 3)))
    return canvas


def shrunk_in_place(image, _):
    image = image.copy()
    image.thumbnail((image.width - 5, image.height), reducing_gap=None)
    return image


def turned_in_place(image, _):
    ImageOps.exif_transpose(image, in_place=True)
    return image


NEAREST = {
    "resize": lambda image, rng: image.resize(size_for(rng), 0),
    "resize a box": lambda image, rng: image.resize(size_for(rng), 0, (1.3, 2, image.width - 0.7, image.height)),
    "affine": lambda image, rng: image.transform(size_for(rng), 0, matrix_for(rng), fillcolor=fill_for(image, rng)),
    "rotate": lambda image, rng: image.rotate(rng.uniform(-180, 180), expand=rng.random() < 0.5),
}
RECORDED = {
    **{f"nearest {name}": call for name, call in NEAREST.items()},
    "convert": lambda image, rng: image.convert(rng.choice(["L", "RGB", None])),
    "copy": lambda image, _: image.copy(),
    "crop": lambda image, rng: image.crop(box_in(image, rng, rng.choice([0, 9]))),
    "crop by floats": lambda image, rng: image.crop([side + 0.5 for side in box_in(image, rng)]),
    "resize": lambda image, rng: image.resize(size_for(rng), rng.choice([None, 1, 2, 3, 4])),
    "resize a box": lambda image, rng: image.resize(size_for(rng), box=(3.5, 0.25, image.width - 6.1, image.height)),
    "thumbnail": shrunk_in_place,
    "transpose": lambda image, rng: image.transpose(rng.choice(list(Image.Transpose))),
    "rotate": lambda image, rng: image.rotate(rng.choice([90, 180, 33.3]), rng.choice([2, 3]), rng.random() < 0.5),
    "affine": lambda image, rng: image.transform(image.size, 0, matrix_for(rng), 3, fillcolor=fill_for(image, rng)),
    "exif": lambda image, _: ImageOps.exif_transpose(image),
    "exif in place": turned_in_place,
    "expand": lambda image, rng: ImageOps.expand(
        image, rng.choice([3, (1, 5), (2, -3, 0, 4)]), fill_for(image, rng) or 0
    ),
    "pad": lambda image, rng: ImageOps.pad(image, size_for(rng), color=fill_for(image, rng) or 0),
    "paste": letterboxed,
    "fit": lambda image, rng: ImageOps.fit(image, size_for(rng)),
    "contain": lambda image, _: ImageOps.contain(image, (70, 60)),
    "mirror": lambda image, rng: rng.choice([ImageOps.mirror, ImageOps.flip, ImageOps.grayscale, ImageOps.invert])(
        image
    ),
    "spread": lambda image, rng: rng.choice([ImageOps.autocontrast, ImageOps.equalize])(image),
    "posterize": lambda image, rng: ImageOps.posterize(image, rng.randint(4, 8)),
    "solarize": lambda image, rng: ImageOps.solarize(image, rng.uniform(100, 150)),
    "point": lambda image, rng: image.point(lambda level: level * 1.3 - 20),
    "table": lambda image, _: image.point(
        [(level // 256 * 20 + level % 256) // 2 for level in range(256 * len(image.mode))]
    ),
    "blur": lambda image, rng: image.filter(ImageFilter.GaussianBlur(rng.choice([0, 1, rng.uniform(0.1, 3)]))),
    **{
        name: lambda image, rng, name=name: getattr(ImageEnhance, name)(image).enhance(rng.uniform(0.1, 1.9))
        for name in ("Brightness", "Contrast", "Color", "Sharpness")
    },
}


def drawn_on(image, _):
    ImageDraw.Draw(image).ellipse((3, 3, 30, 20), "white")
    return image


def written_through_load(image, _):
    pixels = image.load()
    pixels[1, 2] = pixels[5, 5]
    return image


UNRECORDED = {
    "median": lambda image, _: image.filter(ImageFilter.MedianFilter()),
    "hamming": lambda image, rng: image.resize(size_for(rng), Image.Resampling.HAMMING),
    "reducing": lambda image, _: image.resize((9, 9), reducing_gap=1),
    "perspective": lambda image, _: image.transform(image.size, 2, (1, 0.1, 0, 0, 1, 0, 0.001, 0)),
    "cutoff": lambda image, _: ImageOps.autocontrast(image, 5),
    "blend": lambda image, _: Image.blend(image, ImageOps.mirror(image), 0.3),
    "difference": lambda image, _: ImageChops.difference(image, ImageOps.flip(image)),
    "degenerate": lambda image, _: ImageEnhance.Contrast(image).degenerate,
    "alpha": lambda image, _: image.convert("RGBA"),
    "merge": lambda image, _: Image.merge(image.mode, image.split()[::-1]),
    "branch": lambda image, _: image.rotate(int(ImageStat.Stat(image).sum[0]) % 7),
    "pickle": lambda image, _: pickle.loads(pickle.dumps(image)),
    "deep copy": lambda image, _: copy.deepcopy(image),
    "draw": drawn_on,
    "load": written_through_load,
}
WRONG = [
    lambda image: image.resize((0, 5)),
    lambda image: image.resize((-1, 5)),
    lambda image: image.resize((5.5, 5)),
    lambda image: image.resize((5, 5, 5)),
    lambda image: image.resize((5, 5), 9),
    lambda image: image.resize((5, 5), box=(-1, 0, 9, 9)),
    lambda image: image.resize((5, 5), box=(0, 0, 999, 9)),
    lambda image: image.resize(sizes=(5, 5)),
    lambda image: image.crop((9, 0, 1, 5)),
    lambda image: image.crop((1, 1, 1, 1)),
    lambda image: image.crop((500, 500, 510, 510)),
    lambda image: image.crop((0, 0, 99999, 99999)),
    lambda image: image.transpose(7),
    lambda image: image.transpose(-1),
    lambda image: image.convert("XYZ"),
    lambda image: image.convert("L", dither="no"),
    lambda image: image.rotate(10, 1),
    lambda image: image.rotate(10, fillcolor=(1, 2)),
    lambda image: image.rotate(10, fillcolor=1.0),
    lambda image: image.transform((9, 9), 0, (1, 0, 0)),
    lambda image: image.transform((9, 9), 0, (1, 0, "0", 0, 1, 0)),
    lambda image: image.point([1, 2, 3]),
    lambda image: image.point(lambda level: 1 / (level - 9)),
    lambda image: image.filter(ImageFilter.GaussianBlur(-1)),
    lambda image: ImageOps.expand(image, (1, 2, 3)),
    lambda image: ImageOps.expand(image, [1, 2]),
    lambda image: ImageOps.expand(image, 2, "no colour"),
    lambda image: ImageEnhance.Color(image).enhance("2"),
    lambda image: Image.new("RGB", (9, 9)).paste(image, (0, 0, 5, 5)),
    lambda image: (image.close(), image.crop((0, 0, 5, 5))),
]


def loaded(content):
    image = opened(content)
    image.load()
    return image


@pytest.mark.parametrize("name", RECORDED)
def test_a_recorded_call_is_within_rounding_and_pillow_repeats_it_exactly(name):
    def image(seed):
        return RECORDED[name](opened(JPEGS[seed % len(JPEGS)]), random.Random(seed))

    assert_recorded(lambda seed: F.pil_to_tensor(image(seed)), 15)
    for seed in range(5):
        assert_exact(lambda seed=seed: image(seed))


@pytest.mark.parametrize("name", NEAREST)
def test_nearest_neighbours_are_exact(name):
    for seed in range(100):
        content = JPEGS[seed % len(JPEGS)]
        levels, is_native = both_ways(lambda: F.pil_to_tensor(NEAREST[name](opened(content), random.Random(seed))))  # noqa: B023
        assert (levels, is_native) == ([0], True), seed


def test_random_sequences_of_calls_on_images_of_every_mode():
    def sequence(seed, calls):
        rng = random.Random(seed)
        images = [opened(rng.choice(JPEGS * 3 + OTHERS))]
        for _ in range(rng.randint(1, 5)):
            images.append(rng.choice(calls)(rng.choice(images[-2:]), rng))
        return images

    recorded, everything = [*RECORDED.values()], [*RECORDED.values(), *UNRECORDED.values()]
    levels = []
    for seed in range(300):
        assert_exact(lambda seed=seed: sequence(seed, everything), seed)
        found, is_native = both_ways(lambda seed=seed: [F.pil_to_tensor(image) for image in sequence(seed, recorded)])
        levels += found if is_native else []
    assert len(levels) > 400 and np.median(levels) < 0.6 and np.quantile(levels, 0.97) < 3


ARGUMENTS = {
    "alpha_composite": [Image.new("RGBA", (4, 4))],
    "convert": ["P"],
    "draft": ["L", (8, 8)],
    "effect_spread": [0],
    "filter": [ImageFilter.SHARPEN],
    "frombytes": [bytes(range(256)) * 100],
    "getchannel": [0],
    "getpixel": [(3, 4)],
    "paste": ["red", (1, 1, 9, 9)],
    "point": [lambda level: level // 2, "F"],
    "putalpha": [7],
    "putdata": [[1, 2, 3]],
    "putpalette": [range(256)],
    "putpixel": [(2, 2), 9],
    "reduce": [2],
    "remap_palette": [[1, 0]],
    "resize": [(9, 9), 5],
    "rotate": [5],
    "seek": [0],
    "thumbnail": [(20, 20)],
    "transform": [(9, 9), 1, (0, 0, 20, 20)],
    "transpose": [2],
}
# They open a window, or give a pointer.
NOT_COMPARABLE = {"show", "toqimage", "toqpixmap", "getim", "im"}


@pytest.mark.parametrize("name", sorted({name for name in dir(Image.Image) if name[0] != "_"} - NOT_COMPARABLE))
def test_every_public_name_of_an_image(name):
    def call(start):
        image, file = start(), io.BytesIO()
        result = inspect.getattr_static(Image.Image, name)
        arguments = [file, "PNG"] if name == "save" else ARGUMENTS.get(name, [])
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            result = getattr(image, name)(*arguments) if callable(result) else getattr(image, name)
        as_values = {"getdata": list, "getexif": dict, "load": lambda pixels: pixels[3, 4]}
        return as_values.get(name, lambda value: value)(result), file.getvalue(), image.copy(), type(image)

    for content in JPEGS[0], JPEGS[3]:
        for start in opened, loaded, lambda content: opened(content).resize((40, 30)):
            assert_exact(lambda content=content, start=start: call(lambda: start(content)))


@pytest.mark.parametrize("number", range(len(WRONG)))
def test_a_wrong_argument_gets_pillows_own_answer(number):
    assert_exact(lambda: WRONG[number](loaded(JPEGS[0])))


def test_changes_in_place_reach_every_name_and_no_copy():
    def changed():
        image = loaded(JPEGS[0])
        pixels, before, canvas = image.load(), image.copy(), Image.new("RGB", (120, 90))
        enhancer, pen, table = ImageEnhance.Contrast(image), ImageDraw.Draw(canvas), [*range(256)] * 3
        looked_up = image.point(table)
        table.reverse()
        canvas.paste(image)
        pen.line((0, 0, 50, 50), "red")
        pixels[0, 0] = 1, 2, 3
        image.paste("blue", (5, 5, 40, 40))
        return image, before, looked_up, canvas, pixels[6, 6], enhancer.enhance(0.5)

    assert_exact(changed)


def test_a_file_may_be_closed_and_deleted_after_load(tmp_path):
    def read(seed):
        (path := tmp_path / "a.jpg").write_bytes(JPEGS[seed])
        with open(path, "rb") as file, Image.open(path) as by_path:
            images = [Image.open(file).convert("RGB"), by_path.crop((0, 0, 40, 40))]
            assert by_path.fp is None and not file.closed
        path.unlink()
        return [F.to_tensor(image) for image in images]

    assert_recorded(read, 5, span=1)


@pytest.mark.parametrize("tolerates", [False, True])
def test_a_damaged_file_fails_where_and_as_it_does_in_pillow(tolerates, monkeypatch):
    def read(content):
        image = opened(content)
        try:
            image.load()
        except OSError as error:
            return str(error)
        lazy.append(pending(image) is not None)
        return image

    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", tolerates)
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100_000)
    lazy, rng = [], random.Random(0)
    for content in JPEGS[0], JPEGS[2]:
        for cut in 1, 2, 3, 500:
            assert_exact(lambda content=content, cut=cut: read(content[:-cut]))
        assert not any(lazy)
    for _ in range(500):
        damaged = bytearray(rng.choice([JPEGS[0], JPEGS[1], JPEGS[2]]))
        damaged[rng.randrange(rng.choice([200, 700, len(damaged)]))] = rng.choice([0, 1, 2, 255, rng.randrange(256)])
        assert_exact(lambda damaged=damaged: read(bytes(damaged)))
    assert 50 < sum(lazy) < 400


def test_only_the_fetching_thread_gets_stand_ins_and_a_kept_one_becomes_real():
    def fetch(_):
        thread = threading.Thread(target=lambda: elsewhere.append(pending(loaded(JPEGS[0]))))
        thread.start()
        thread.join()
        kept.append(image := opened(JPEGS[0]).resize((30, 30)))
        kept.append(F.to_tensor(image))
        assert pending(image)
        return kept[-1]

    kept, elsewhere, usual = (
        [],
        [],
        (Image.Image.resize, ImageFile.ImageFile.load, F.to_tensor, vars(torch.Tensor).copy()),
    )
    (batch,) = DataLoader(Made(1, fetch))
    assert elsewhere == [None] and not pending(loaded(JPEGS[0])) and not pending(kept[0])
    assert usual == (Image.Image.resize, ImageFile.ImageFile.load, F.to_tensor, vars(torch.Tensor))
    assert kept[0] == opened(JPEGS[0]).resize((30, 30))
    assert type(kept[1]) is torch.Tensor and torch.equal(kept[1], batch[0]) and kept[1].data_ptr() != batch.data_ptr()


@pytest.mark.parametrize(
    ("owner", "name"),
    [(Image.Image, "resize"), (Image.Image, "tobytes"), (ImageFile.ImageFile, "load"), (F, "to_tensor"), (F, "crop")],
)
def test_a_function_that_the_program_has_replaced_is_called(owner, name, monkeypatch):
    def make():
        return F.to_tensor(F.resized_crop(opened(JPEGS[0]), 1, 2, 50, 60, [20, 20], F.InterpolationMode.BILINEAR))

    def replacement(*arguments, **options):
        calls.append(type(arguments[0]))
        return real(*arguments, **options)

    assert both_ways(make)[1]
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, replacement)
    assert_within_rounding(both_ways(make)[0])
    assert calls and calls[: len(calls) // 2] == calls[len(calls) // 2 :]
    assert "has replaced" in DataLoader(Made(1, lambda _: make())).explain()


def test_a_large_photo_is_reduced_unless_that_is_switched_off():
    drawn(0).resize((1400, 1000)).save(large := io.BytesIO(), "JPEG")
    dataset = Made(2, lambda index: F.pil_to_tensor(opened([large.getvalue(), JPEGS[0]][index]).resize((12, 12))))
    loader = DataLoader(dataset, 2)
    (reduced,) = loader
    loader.reduce = False
    (whole,) = loader
    assert not torch.equal(reduced[0], whole[0]) and torch.equal(reduced[1], whole[1])
    assert (reduced[0].float() - dataset[0]).abs().mean() < 1
