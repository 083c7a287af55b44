"""Alpha, 16 bits, masks in colours, decoded items, and the formats that another decoder reads."""

import io
import subprocess
import sys

import datasets
import numpy as np
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image
from sources import write_tar

import recfeed
from recfeed import transforms as T

NOISE = np.random.default_rng(0).integers(0, 256, (24, 32, 4), np.uint8)
GREEN, BLACK = (0, 255, 0), (0, 0, 0)
CLASSES = np.zeros((24, 32), np.uint8)
CLASSES[4:12, 2:9] = 1


def saved(image, kind="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def first_batch(source, steps=(), **options):
    with recfeed.ImageLoader(source, transforms=list(steps), dtype="uint8", layout="nhwc", **options) as loader:
        return next(iter(loader))


def loaded(image, steps=(), **options):
    return first_batch([(image, 0)], steps, **options).data[0]


def distance(one, other):
    return np.abs(np.asarray(one).astype(int) - np.asarray(other)).max()


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(("background", "colour"), [(0, "black"), ("white", "white"), ((255, 0, 9), "#ff0009")])
def test_an_image_is_laid_on_the_background(kind, background, colour):
    file = saved(NOISE, kind, lossless=True, exact=True)
    wanted = Image.alpha_composite(Image.new("RGBA", (32, 24), colour), Image.fromarray(NOISE)).convert("RGB")
    assert distance(loaded(file, background=background), wanted) <= 1
    assert distance(recfeed.decode(file, background=background), wanted) <= 1


@pytest.mark.parametrize("background", ["no such colour", "300", "#ff000080", (1, 2), 256])
def test_a_background_that_is_no_colour_is_refused(background):
    with pytest.raises((ValueError, TypeError), match="background"):
        loaded(saved(NOISE), background=background)


def test_a_resize_of_four_channels_shows_nothing_that_was_hidden():
    pixels = NOISE.copy()
    pixels[..., 3] = 0
    pixels[5:19, 9:23] = (200, 0, 0, 255)
    got = loaded(saved(pixels), [T.Resize((6, 8))], channels=4)
    wanted = np.asarray(Image.fromarray(pixels).resize((8, 6), Image.BILINEAR))
    assert distance(got[..., 3], wanted[..., 3]) <= 1
    assert not got[..., 1:3].any()
    assert distance(got[wanted[..., 3] > 64], wanted[wanted[..., 3] > 64]) <= 4


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "WEBP")])
def test_a_drawing_that_is_only_in_its_alpha_shows(mode, kind, ink, ground):
    drawing = Image.fromarray(np.dstack([np.full_like(CLASSES, ink), CLASSES * 255])).convert(mode)
    file = saved(drawing, kind, exact=True)
    wanted = np.where(CLASSES, ink, ground)[..., None]
    assert distance(loaded(file), wanted) <= 1
    assert distance(loaded(file, [T.CenterCrop(8)]), wanted[8:16, 12:20]) <= 1


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
@pytest.mark.parametrize("bits", [10, 12])
def test_few_of_16_bits_need_white(kind, bits):
    values = np.linspace(0, 2**bits - 1, 1024).astype(np.uint16).reshape(32, 32)
    with pytest.raises(recfeed.Error, match=r"16 bits.*`white`"):
        loaded(saved(values, kind))
    assert distance(loaded(saved(values, kind), white=2**bits - 1), values[..., None] >> (bits - 8)) <= 1
    # A darker file stays darker.
    assert loaded(saved(values // 4, kind), white=2**bits - 1).max() == 63
    assert np.array_equal(loaded(saved(values, kind), white=65535)[..., 0], values >> 8)


def test_nearly_black_ink_on_transparent_black_shows():
    drawing = saved(np.dstack([CLASSES * 17, CLASSES * 255]))
    assert np.array_equal(loaded(drawing)[..., 0], np.where(CLASSES, 17, 255))


def test_a_dark_image_of_widened_bytes_needs_no_white():
    assert np.array_equal(loaded(saved(CLASSES.astype(np.uint16) * 9 * 257))[..., 0], CLASSES * 9)


def test_the_command_keeps_few_bits_and_asks_for_white_only_to_change_them(tmp_path):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans/a.png").write_bytes(saved(CLASSES.astype(np.uint16) * 1023))

    def command(words):
        return subprocess.run([sys.executable, "-m", "recfeed", *words.split()], cwd=tmp_path, capture_output=True)

    assert command("pack scans a.rec").returncode == command("verify a.rec --decode").returncode == 0
    assert b"`white`" in command("pack scans b.rec --encoding png").stderr
    assert command("pack scans b.rec --encoding png --white 1023").returncode == 0
    assert np.array_equal(first_batch(tmp_path / "b.rec").data[0, ..., 0], CLASSES * 255)


def painted(mode):
    if mode == "P":
        image = Image.fromarray(1 - CLASSES, "P")
        image.putpalette([*GREEN, *BLACK])
        return image
    return Image.fromarray(np.uint8([BLACK, GREEN])[CLASSES]).convert(mode)


def mask_of(mask, steps=(), **options):
    return first_batch([{"image": saved(NOISE), "mask": mask}], steps, mask_column="mask", **options).masks[0]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
@pytest.mark.parametrize(
    "colours", [[BLACK, GREEN], {GREEN: 1, BLACK: 0}, {1: GREEN, 0: BLACK}, np.array([BLACK, GREEN])]
)
def test_colours_become_classes(mode, colours):
    assert np.array_equal(mask_of(saved(painted(mode)), mask_colors=colours), CLASSES)


def test_values_become_classes_and_padding_stays_apart():
    only_in_alpha = np.dstack([np.zeros_like(CLASSES), CLASSES * 255])
    for mask in CLASSES * 255, np.dstack([CLASSES * 255] * 3), only_in_alpha:
        got = mask_of(saved(mask), [T.Pad(1)], mask_colors={0: -1, 255: 70000}, ignore_index=1)
        assert np.array_equal(got, np.pad(np.where(CLASSES, 70000, -1), 1, constant_values=1))


def test_black_and_white_are_one_list_however_a_mask_stores_them():
    for classes in CLASSES, CLASSES * 0, CLASSES * 0 + 1:
        grey = Image.fromarray(classes * 255)
        white_ink = np.dstack([np.full_like(classes, 255), classes * 255])
        for mask in grey.convert("RGB").quantize(2), grey.convert("1"), white_ink:
            assert np.array_equal(mask_of(saved(mask), mask_colors={0: 0, 255: 1}), classes)


def test_a_mask_keeps_its_classes_beside_an_alpha_and_is_never_scaled():
    assert np.array_equal(mask_of(saved(np.dstack([CLASSES * 3] * 3 + [CLASSES * 255]))), CLASSES * 3)
    with pytest.raises(recfeed.Error, match="unsupported"):
        mask_of(saved(CLASSES.astype(np.float32), "TIFF"))


def test_a_colour_that_is_not_listed_is_named():
    with pytest.raises(recfeed.Error, match="mask_colors"):
        mask_of(saved(painted("RGB")))
    with pytest.raises(recfeed.Error, match=r"\(0, 255, 0\) at column 2, row 4"):
        mask_of(saved(painted("RGB")), mask_colors=[BLACK])
    with pytest.raises(ValueError, match="twice"):
        mask_of(saved(painted("RGB")), mask_colors=[BLACK, BLACK])


def test_masks_are_a_field_or_a_column(tmp_path):
    image, masks = saved(NOISE[..., :3], "JPEG"), [CLASSES, CLASSES * 2]
    files = [*map(saved, masks)]
    write_tar(
        tmp_path / "a.tar",
        [(f"{n}.{field}", data) for n in (0, 1) for field, data in [("jpg", image), ("seg.png", files[n])]],
    )
    pyarrow.parquet.write_table(
        table := pyarrow.table({"image": [image] * 2, "seg.png": files}), tmp_path / "a.parquet"
    )
    as_arrays = [{"image": image, "seg.png": mask.astype(np.int64)} for mask in masks]
    for source in tmp_path / "a.tar", tmp_path / "a.parquet", table, as_arrays, recfeed.Blend([table]):
        assert np.array_equal(first_batch(source, mask_column="seg.png").masks, masks)
        with pytest.raises(ValueError, match=r"seg\.png"):
            first_batch(source, mask_column="seg")
    with pytest.raises(recfeed.Error, match="has its image"):
        first_batch(tmp_path / "a.tar", mask_column="jpg")


def test_items_may_be_pixels():
    rgb = NOISE[..., :3]
    forms = [rgb, rgb.transpose(2, 0, 1), rgb.astype(np.int64), rgb / 255, NOISE]
    for item in [*forms, rgb.astype(np.uint16) * 257, Image.fromarray(rgb), rgb.tolist()]:
        assert np.array_equal(loaded(item), rgb)
    for mode in "1", "L", "LA", "P", "CMYK", "YCbCr":
        image = Image.fromarray(rgb).convert(mode)
        assert np.array_equal(loaded(image), image.convert("RGB"))
    assert np.array_equal(first_batch(np.stack([rgb, 255 - rgb])).data, [rgb, 255 - rgb])
    for item, white in (rgb.astype(np.float32), 255), (rgb.astype(np.int16) * 16, 4080):
        assert np.array_equal(loaded(item, white=white), rgb)
        with pytest.raises(ValueError, match="`white`"):
            loaded(item, [T.Resize((4, 4))])
    with pytest.raises(ValueError, match="normalising"):
        loaded(rgb / 128 - 1, [T.Resize((4, 4))])
    with pytest.raises(ValueError, match=r"\(24, 32, 8\)"):
        loaded(np.dstack([NOISE, NOISE]), [T.Resize((4, 4))])


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 1, 2)])
def test_columns_may_be_pixels(order):
    pixels = np.stack([NOISE[..., :3], NOISE[..., 1:]])
    stored = pixels.transpose(order)
    nested = pyarrow.table({"image": stored.tolist()})
    shaped = datasets.Features({"image": datasets.Array3D(stored.shape[1:], "uint8")})
    tables = [
        nested,
        nested.to_pandas(),
        polars.from_arrow(nested),
        pandas.DataFrame({"image": list(stored)}),
        pyarrow.table({"image": pyarrow.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(stored))}),
        datasets.Dataset.from_dict({"image": stored}),
        datasets.Dataset.from_dict({"image": stored}, shaped),
    ]
    for table in tables:
        assert np.array_equal(first_batch(table).data, pixels)


@pytest.mark.parametrize("kind", ["AVIF", "JPEG2000", "TGA", "QOI"])
def test_other_formats_go_to_pillow(kind):
    file = saved(NOISE[..., :3], kind)
    assert np.array_equal(loaded(file), Image.open(io.BytesIO(file)).convert("RGB"))
    with pytest.raises(recfeed.Error):
        recfeed.decode(file[: len(file) // 2])


def test_the_orientation_of_another_format_counts():
    exif = Image.Exif()
    exif[0x0112] = 6
    file = saved(NOISE[..., :3], "AVIF", exif=exif)
    assert np.array_equal(loaded(file), np.rot90(loaded(file, exif=False), -1))


def test_a_fallback_of_the_users_takes_pillows_place():
    recfeed.set_fallback_decoder(lambda file: NOISE if file == b"mine" else None)
    try:
        assert np.array_equal(loaded(b"mine", channels=4), NOISE)
        with pytest.raises(recfeed.Error, match="AVIF.*install Pillow"):
            recfeed.decode(saved(NOISE, "AVIF"))
    finally:
        recfeed.set_fallback_decoder(None)


def test_a_format_without_a_decoder_says_what_to_install():
    for start, wanted in (b"\0\0\0\x18ftypheic", "HEIC.*pillow-heif"), (b"\xff\x0a", "JPEG XL.*pillow-jxl-plugin"):
        with pytest.raises(recfeed.Error, match=wanted):
            recfeed.decode(start + bytes(40))


@pytest.mark.parametrize("kind", ["WEBP", "PNG"])
def test_a_crop_is_that_of_the_whole_and_a_cut_file_fails_with_each(kind):
    photo = Image.fromarray(NOISE[..., :3]).resize((131, 97), Image.BICUBIC)
    file = saved(photo, kind)
    whole = np.asarray(Image.open(io.BytesIO(file)))
    assert np.array_equal(recfeed.decode(file), whole)
    rendered = loaded(file)
    assert np.abs(rendered.astype(int) - whole).mean() < (0.7 if kind == "WEBP" else 1e-9)
    for left, top in (0, 0), (1, 1), (33, 18), (111, 77):
        crop = [T.Crop(left=left, top=top, size=(20, 20))]
        assert np.array_equal(loaded(file, crop), rendered[top : top + 20, left : left + 20])
        for kept in len(file) // 2, len(file) - 20:
            with pytest.raises(recfeed.Error):
                loaded(file[:kept], crop)
