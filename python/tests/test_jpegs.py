"""Whatever JPEG holds all its pixels loads, and large ones load at a reduced scale on request."""

import io
import struct
import subprocess
import sys
import warnings

import numpy as np
import pytest
from PIL import Image
from test_formats import COLOURS, by_pillow, saved

import recfeed
from recfeed import transforms as T

KINDS = [(mode, progressive) for mode in ("RGB", "L", "CMYK") for progressive in (False, True)]


def batch(source, **options):
    with recfeed.ImageLoader(source, dtype="uint8", threads=0, **options) as loader:
        first, second = (next(iter(loader)).data.copy() for _ in range(2))
    return first, second


def without_segments(file, marker):
    while (start := file.find(marker)) >= 0:
        file = file[:start] + file[start + 2 + int.from_bytes(file[start + 2 : start + 4], "big") :]
    return file


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("quality", [20, 85, 100])
def test_progressive_pixels_are_pillows(subsampling, quality):
    file = saved(Image.fromarray(COLOURS), "JPEG", progressive=True, subsampling=subsampling, quality=quality)
    assert np.array_equal(recfeed.decode(file), by_pillow(file))


def test_a_progressive_file_gives_the_batches_of_its_baseline_twin(testdata):
    progressive = sorted((testdata / "twins").glob("*-progressive.jpg"))
    baseline = [path.with_name(path.name.replace("-progressive", "")) for path in progressive]
    for reduce in (False, True):
        options = dict(transforms=[T.RandomResizedCrop(4)], reduce=reduce)
        ours, wanted = (batch([path.read_bytes() for path in paths], **options) for paths in (progressive, baseline))
        assert np.array_equal(ours, wanted)


@pytest.mark.parametrize(("mode", "progressive"), KINDS)
def test_faults_that_lose_no_pixel(mode, progressive):
    file = saved(Image.fromarray(COLOURS).convert(mode), "JPEG", progressive=progressive, restart_marker_blocks=2)
    body, end = file[:-2], file[-2:]
    faulty = [body, body + bytes(300), body + b"\1\2\3" + end, file + b"more\xff\xd8", body + b"\xff\xd5" + end]
    faulty += [file.replace(b"\xff\xd0", changed) for changed in (b"\0\0\xff\xd0", b"\xff\xff\xd0", b"\xff\xd3")]
    faulty += [file.replace(b"\xff\xdb", stray + b"\xff\xdb", 1) for stray in (b"\xff\xd1", b"\xff\1", b"\xff\xfe\0\0")]
    for number, changed in enumerate(faulty):
        # Two decoders round differently.
        assert np.abs(recfeed.decode(changed).astype(int) - recfeed.decode(file)).mean() < 1, number


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
def test_a_frame_of_motion_jpeg_has_the_standard_tables(mode):
    file = saved(Image.fromarray(COLOURS).convert(mode), "JPEG", subsampling=0)
    assert np.abs(recfeed.decode(without_segments(file, b"\xff\xc4")).astype(int) - by_pillow(file)).mean() < 1


@pytest.mark.parametrize(("mode", "progressive"), KINDS)
@pytest.mark.parametrize("end", [b"", b"\xff\xd9"])
def test_a_file_that_lacks_pixels_is_an_error(mode, progressive, end):
    file = saved(Image.fromarray(COLOURS).convert(mode), "JPEG", progressive=progressive)
    with pytest.raises(recfeed.Error, match="ends before the picture does"):
        recfeed.decode(file[: len(file) * 3 // 4] + end)


def exif_block(order, kind, orientation):
    value = struct.pack(f"{order}H2x" if kind == 3 else f"{order}I", orientation)
    tiff = (
        (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIHHHI", 42, 8, 1, 0x112, kind, 1) + value + bytes(4)
    )
    return b"\xff\xe1" + struct.pack(">H", len(tiff) + 8) + b"Exif\0\0" + tiff


@pytest.mark.parametrize(("mode", "progressive"), KINDS)
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", [3, 4])
def test_the_first_exif_block_counts_with_a_short_or_a_long(mode, progressive, order, kind):
    file = saved(Image.fromarray(COLOURS).convert(mode), "JPEG", progressive=progressive)
    turned = file[:2] + exif_block(order, kind, 6) + exif_block(order, 3, 3) + file[2:]
    assert Image.open(io.BytesIO(turned)).getexif()[0x112] == 6
    assert np.array_equal(recfeed.decode(turned), np.rot90(recfeed.decode(file), -1))


@pytest.fixture(scope="module")
def large():
    """Detail at all scales, as in a photo."""
    rng, size = np.random.default_rng(0), (1203, 901)
    layers = [Image.fromarray(rng.integers(0, 256, (n, n, 3), np.uint8)).resize(size) for n in (5, 20, 80, 300)]
    picture = Image.fromarray(np.mean(layers, 0).astype(np.uint8))
    return [saved(picture, "JPEG", quality=90, subsampling=n) for n in (0, 1, 2)] + [
        saved(picture.convert("L"), "JPEG")
    ]


@pytest.mark.parametrize("side", [224, 100, 40])
@pytest.mark.parametrize("kernel", ["bilinear", "cubic"])
def test_a_reduced_decode_is_within_a_level(large, side, kernel):
    steps = [T.RandomCrop(880), T.FlipHorizontal(), T.Resize(side, kernel)]
    reduced, full = (np.array(batch(large, transforms=steps, reduce=reduce)) for reduce in (True, False))
    differences = np.abs(reduced.astype(int) - full).mean((2, 3, 4))
    assert differences.min() > 0 and differences.max() < 1


def test_nothing_is_reduced_unasked_or_where_single_pixels_count(large):
    small = [T.Resize(50)]
    with pytest.warns(UserWarning, match="reduce=True") as hints:
        unasked = batch(large * 4, transforms=small)
    assert [hint.filename for hint in hints] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert np.array_equal(unasked, batch(large * 4, transforms=small, reduce=False))
        for steps in ([T.Resize(50, T.Filter(antialias=False))], [T.Resize(50, "nearest")], [T.Resize(300)]):
            assert np.array_equal(batch(large, transforms=steps, reduce=True), batch(large, transforms=steps))
        by_default, asked, refused = (
            batch(large, preset="dino", transforms=small, reduce=r) for r in (None, True, False)
        )
        assert np.array_equal(by_default, asked) and not np.array_equal(by_default, refused)


@pytest.mark.filterwarnings("error")
def test_large_photos_among_many_small_ones_bring_no_hint(large):
    photos = [large[0], *[saved(Image.new("RGB", (500, 375)), "JPEG")] * 7] * 20
    with recfeed.ImageLoader(photos, transforms=[T.Resize((50, 50))], threads=0) as loader:
        assert sum(len(batch.data) for batch in loader) == 160


def test_packing_reduces_on_request(large, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jpg").write_bytes(large[2])
    pictures = []
    for flags in ([], ["--reduce"]):
        words = ["pack", "in", "a.rec", "--force", "--resize", "64", "--encoding", "png", *flags]
        subprocess.run([sys.executable, "-m", "recfeed", *words], cwd=tmp_path, check=True)
        pictures.append(batch(tmp_path / "a.rec", transforms=[T.CenterCrop(64)])[0].astype(int))
    assert 0 < np.abs(pictures[0] - pictures[1]).mean() < 1
