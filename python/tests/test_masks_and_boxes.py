"""Masks and boxes stay with their image, or are refused until the user says how."""

import io

import numpy as np
import pytest
from PIL import Image
from sources import command, flat, put, write_tar

import recfeed
from recfeed import ImageLoader, Keypoints
from recfeed import transforms as T

pytestmark = pytest.mark.filterwarnings("error")


def first(source, **options):
    return next(iter(ImageLoader(source, dtype="uint8", **options)))


def encoded(pixels, orientation=1):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", exif=exif)
    return file.getvalue()


def write_records(path, numbers, key=lambda position, number: number):
    with recfeed.Writer(path) as writer:
        for position, number in enumerate(numbers):
            writer.write(key(position, number), recfeed.Header(0, number).pack(flat(number)))
    return path


def test_every_source_pairs_by_name(tmp_path):
    paths = [put(tmp_path / f"images/{n}.png", flat(n)) for n in range(12)]
    for n in range(13):
        put(tmp_path / f"masks/{n}.png", flat(n, "L"))
    command("pack", tmp_path / "images", tmp_path / "images.rec")
    command("pack", tmp_path / "masks", tmp_path / "masks.rec", "--shuffle")
    write_tar(tmp_path / "images.tar", [(f"rgb/{n}.png", flat(n)) for n in range(12)])
    write_tar(tmp_path / "masks.tar", [(f"seg/{n}.png", flat(n, "L")) for n in reversed(range(12))])
    structs = [{"bytes": path.read_bytes(), "path": path.name} for path in paths]
    for source in (paths, structs, *(tmp_path / name for name in ("images", "images.rec", "images.tar"))):
        for masks in ("masks", "masks.rec", "masks.tar"):
            batch = first(source, masks=tmp_path / masks)
            assert len(batch.data) == 12 and np.array_equal(batch.data[:, 0], batch.masks)


def test_records_without_names_go_by_key_and_nothing_by_position_unasked(tmp_path):
    images = write_records(tmp_path / "images.rec", [1, 2, 3])
    assert first(images, masks=write_records(tmp_path / "a.rec", [3, 1, 2])).masks[:, 0, 0].tolist() == [1, 2, 3]
    counted = write_records(tmp_path / "b.rec", [3, 1, 2], key=lambda position, _: position + 1)
    with pytest.raises(recfeed.Error, match="the id 3, and its image the id 1"):
        first(images, masks=counted)
    with pytest.raises(ValueError, match="such as item 0; give masks_by"):
        first([flat(0)] * 3, masks=counted)
    assert first([flat(0)] * 3, masks=counted, masks_by="position").masks[:, 0, 0].tolist() == [3, 1, 2]


@pytest.mark.parametrize("mask", ["a/1.png", "1.png"])
def test_two_images_do_not_share_a_mask(tmp_path, mask):
    for name in ("images/a/1.png", "images/b/1.png", f"masks/{mask}"):
        put(tmp_path / name, flat(0))
    with pytest.raises(ValueError, match=r"b.1\.png has no mask of its own"):
        first(tmp_path / "images", masks=tmp_path / "masks")


def test_a_photo_that_alone_is_turned_is_refused_until_exif_is_given(tmp_path):
    top = np.repeat([[1], [0]], 4, axis=1).astype(np.uint8)
    photo = put(tmp_path / "images/a.png", encoded(top, 3))
    put(tmp_path / "masks/a.png", encoded(top))
    label = [2, 5, 0, 0, 0, 1, 0.5]
    for source, options in ((photo.parent, {"masks": tmp_path / "masks"}), ([(photo, label)], {"labels": "detection"})):
        with pytest.raises(recfeed.Error, match="give exif=True"):
            first(source, **options)
        assert np.array_equal(first(source, exif=False, **options).data[0, 0], top)
        assert np.array_equal(first(source, exif=True, **options).data[0, 0], top[::-1])
    put(tmp_path / "masks/a.png", encoded(top, 3))
    assert np.array_equal(first(photo.parent, masks=tmp_path / "masks").masks[0], top[::-1])


def test_a_step_of_ones_own_must_say_that_it_moves_nothing(tmp_path):
    class Darken(T.Transform):
        def __call__(self, image):
            return image // 2

    class InPlace(Darken):
        moves_pixels = False

    folder = put(tmp_path / "a.png", flat(8)).parent
    for step in (Darken(), T.Sometimes(0.5, T.Custom(lambda image, _: image))):
        with pytest.raises(ValueError, match="moves_pixels=False"):
            first(folder, masks=folder, transforms=step)
    for step in (InPlace(), T.Custom(lambda image, _: image // 2, moves_pixels=False)):
        batch = first(folder, masks=folder, transforms=step)
        assert (batch.data.max(), batch.masks.max()) == (4, 8)


def test_a_lossy_mask_is_refused_until_it_is_allowed(tmp_path):
    images = [put(tmp_path / "images/a.png", flat(0))]
    put(tmp_path / "jpeg/a.jpg", flat(3, "L", kind="JPEG"))
    put(tmp_path / "webp/a.webp", flat(0, kind="WEBP"))
    put(tmp_path / "large/a.png", flat(3, "L", side=16))
    command("pack", tmp_path / "large", tmp_path / "resized.rec", "--resize", 8, "--encoding", "png")
    for masks in ("jpeg", "webp", "resized.rec"):
        with pytest.raises(recfeed.Error, match="give lossy_masks=True"):
            first(images, masks=tmp_path / masks)
        assert first(images, masks=tmp_path / masks, lossy_masks=True).masks.shape == (1, 8, 8)
    resized = recfeed.Header.unpack(recfeed.Reader(tmp_path / "resized.rec")[0])[1]
    Image.open(io.BytesIO(resized)).verify()
    put(tmp_path / "webp/a.webp", flat(3, kind="WEBP", lossless=True))
    assert first(images, masks=tmp_path / "webp").masks.max() == 3


def objects_of(image, values, steps, **options):
    batch = first([(image, [2, len(values), *values])], labels="detection", transforms=steps, **options)
    return batch.data[0, 0], batch.labels[0, 6:]


@pytest.mark.parametrize(
    "steps",
    [
        [T.FlipHorizontal(1), T.FlipVertical(1)],
        [T.Crop(8, 4, (40, 50)), T.Resize(64)],
        [T.Pad(5), T.Warp(rotate=(30, 30), scale=(0.8, 0.8)), T.FlipHorizontal(1)],
        [T.Fit(96)],
    ],
)
def test_a_point_and_its_box_in_pixels_follow_the_image(steps):
    pixels = np.zeros((48, 64), np.uint8)
    pixels[18:22, 22:26] = 255
    values = [0, 16, 12, 32, 28, 24, 20, 2, 0, 0, 0]
    image, moved = objects_of(encoded(pixels), values, steps, boxes_in_pixels=True, keypoints=Keypoints(2, values=3))
    centre = np.argwhere(image > 127).mean(axis=0)[::-1] + 0.5
    assert moved[5:7] * image.shape[::-1] == pytest.approx(centre, abs=0.75)
    assert (moved[1:3] + moved[3:5]) / 2 * image.shape[::-1] == pytest.approx(centre, abs=0.75)
    assert moved[7:].tolist() == [2, 0, 0, 0]


def test_values_that_may_not_follow_are_refused():
    box, flip = [0, 0.125, 0.25, 0.5, 0.75], [T.FlipHorizontal(1)]
    with pytest.raises(recfeed.Error, match="boxes_in_pixels=True"):
        objects_of(flat(0), [0, 1, 2, 4, 6], flip)
    with pytest.raises(recfeed.Error, match="which may be points"):
        objects_of(flat(0), [*box, 0.25, 0.5], flip)
    assert objects_of(flat(0), [*box, 0.25, 0.5], flip, keypoints=0)[1][5:].tolist() == [0.25, 0.5]
    assert objects_of(flat(0), [*box, 0.25, 0.5], flip, keypoints=1)[1][5:].tolist() == [0.75, 0.5]
    assert objects_of(flat(0), [*box, 0.25, 0.5], [T.Resize(4)])[1][5:].tolist() == [0.25, 0.5]
    assert objects_of(flat(0), [*box, 1, 0], flip)[1][5:].tolist() == [1, 0]
