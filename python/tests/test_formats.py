"""Files as Pillow saves them give Pillow's pixels."""

import io
import sys

import numpy as np
import pytest
from PIL import Image

import recfeed
import recfeed.mxnet as mx

COLOURS = np.random.default_rng(0).integers(0, 256, (21, 35, 3), np.uint8)


def saved(image, kind, **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def by_pillow(file, mode="RGB"):
    return np.asarray(Image.open(io.BytesIO(file)).convert(mode))


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "packbits", "tiff_adobe_deflate"])
@pytest.mark.parametrize("mode", ["P", "LA", "L", "1", "RGBA"])
def test_tiffs(mode, compression):
    image = Image.fromarray(COLOURS).convert(mode)
    if mode == "LA":
        image.putalpha(Image.fromarray(COLOURS[..., 0]))
    file = saved(image, "TIFF", compression=compression)
    assert np.array_equal(recfeed.decode(file), by_pillow(file))
    assert np.array_equal(recfeed.decode(file, channels=4), by_pillow(file, "RGBA"))
    with pytest.raises(recfeed.Error, match="image"):
        recfeed.decode(file[: len(file) // 2])


@pytest.mark.parametrize("mode", ["RGB", "L", "1"])
def test_pnm(mode):
    file = saved(Image.fromarray(COLOURS).convert(mode), "PPM")
    assert np.array_equal(recfeed.decode(file), by_pillow(file))


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("marker", [b"\xff\xdb", b"\xff\xc4", b"\xff\xda"])
@pytest.mark.parametrize("stray", [b"\0", b"\x12\x34\x56", b"\xff\xff"])
def test_stray_bytes_between_the_segments_of_a_jpeg_change_nothing(progressive, marker, stray):
    file = saved(Image.fromarray(COLOURS), "JPEG", progressive=progressive)
    assert np.array_equal(recfeed.decode(file.replace(marker, stray + marker, 1)), recfeed.decode(file))


def test_a_sampling_factor_of_three_is_left_to_the_fallback(monkeypatch):
    file = bytearray(saved(Image.fromarray(COLOURS), "JPEG"))
    file[file.index(b"\xff\xc0") + 11] = 0x31
    assert np.array_equal(recfeed.decode(bytes(file)), Image.open(io.BytesIO(file)))
    monkeypatch.setattr(recfeed._fallback, "_users_function", lambda _: None)
    with pytest.raises(recfeed.Error, match=r"unsupported.*sampling factor"):
        recfeed.decode(bytes(file))


@pytest.mark.parametrize(("progressive", "frame"), [(False, b"\xff\xc0"), (True, b"\xff\xc2")])
@pytest.mark.parametrize("tolerant", [False, True])
def test_a_picture_that_its_bytes_cannot_hold_is_refused(tmp_path, progressive, frame, tolerant):
    file = bytearray(saved(Image.fromarray(COLOURS), "JPEG", progressive=progressive))
    file[file.index(frame) + 5 : file.index(frame) + 9] = (23000).to_bytes(2, "big") * 2
    (tmp_path / "a.jpg").write_bytes(file)
    with pytest.raises(recfeed.Error, match="cannot hold"):
        list(recfeed.ImageLoader(tmp_path, "val", tolerant=tolerant))


def test_unpack_img_keeps_16_bits_unless_a_number_of_channels_is_asked_for(testdata):
    depth = np.linspace(0, 4000, 64).astype(np.uint16).reshape(8, 8)
    header = mx.recordio.IRHeader(0, 0, 0, 0)
    record = mx.recordio.pack(header, saved(Image.fromarray(depth), "PNG"))
    kept = mx.recordio.unpack_img(record)[1]
    assert kept.dtype == np.uint16
    assert np.array_equal(kept, depth)
    assert np.array_equal(mx.recordio.unpack_img(record, 0)[1], depth >> 8)

    file = (testdata / "formats/rgb16.png").read_bytes()
    bgr = mx.recordio.unpack_img(mx.recordio.pack(header, file))[1]
    assert np.array_equal(bgr[..., ::-1] >> 8, recfeed.decode(file))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
@pytest.mark.parametrize("step", ["Resize(23000)", "Pad(11000)"])
def test_a_failed_allocation_is_an_error(run, testdata, step):
    code = f"""
        import resource, sys, recfeed, recfeed.transforms as T
        steps = [T.CenterCrop(16), T.{step}, T.GaussianBlur(3), T.Resize(8)]
        loader = recfeed.ImageLoader(sys.argv[1], transforms=steps, threads=0, batch_size=2)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
        try:
            next(iter(loader))
        except MemoryError as error:
            print(error)
    """
    assert "no memory for an image" in run(code, testdata / "im2rec/main.rec")
