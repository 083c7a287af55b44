import numpy as np
import pytest
from PIL import Image

from recfeed import ImageLoader
from recfeed import transforms as T

MAIN = "im2rec/main.rec"
pytestmark = pytest.mark.usefixtures("testdata")


def first(source, **options):
    return next(iter(ImageLoader(source, **options)))


def test_views_come_as_the_list_or_the_dict_that_they_were():
    large, small = [T.RandomResizedCrop(16)], [T.RandomResizedCrop(8)]
    listed = first(MAIN, views=[large, large, small]).data
    assert [view.shape for view in listed] == [(10, 3, 16, 16)] * 2 + [(10, 3, 8, 8)]
    assert np.array_equal(listed[0], first(MAIN, transforms=large).data) and not np.array_equal(listed[0], listed[1])
    named = first(MAIN, views={"z": large, 1: large, "1": small}).data
    assert list(named) == ["z", 1, "1"] and all(map(np.array_equal, named.values(), listed))
    assert type(first(MAIN, views=[large]).data) is list


@pytest.mark.parametrize(("mode", "largest"), [("P", 200), ("L", 200), ("I;16", 60000), ("1", 1)])
def test_masks_give_what_pillow_reads(tmp_path, mode, largest):
    classes = np.random.default_rng(0).integers(0, largest + 1, (9, 11))
    mask = Image.fromarray(classes.astype({"I;16": np.uint16, "1": bool}.get(mode, np.uint8)))
    if mode == "P":
        mask.putpalette(np.random.default_rng(1).bytes(768))
    for name, image in [("images/a.jpg", Image.new("RGB", (11, 9))), ("masks/a.png", mask)]:
        (tmp_path / name).parent.mkdir()
        image.save(tmp_path / name)
    steps = [T.FlipHorizontal(1), T.Pad(1), T.Crop(0, 0, (11, 13)), T.Normalize.imagenet()]
    batch = first(tmp_path / "images", transforms=steps, masks=tmp_path / "masks")
    assert batch.masks.dtype == np.int64
    assert np.array_equal(batch.masks[0], np.pad(classes[:, ::-1], 1, constant_values=255))
    assert list(first(tmp_path / "images", views={"a": steps}, masks=tmp_path / "masks").masks) == ["a"]


def test_classes_extras_and_bgr():
    loader = ImageLoader("images", transforms=T.Resize(4), labels="class", extras=["path"])
    batch = next(iter(loader))
    assert loader.classes == ["circles", "squares"] and batch.masks is None
    assert (batch.labels.dtype, batch.labels.shape) == (np.int64, (10,))
    assert [loader.classes[label] in path for label, path in zip(batch.labels, batch.extras["path"], strict=True)] == [
        True
    ] * 10
    other = first("images", transforms=T.Resize(4), labels="class", classes=["squares", "dots", "circles"], bgr=True)
    assert np.array_equal(other.labels, 2 - 2 * batch.labels) and np.array_equal(other.data, batch.data[:, ::-1])


def test_a_stale_seek_file_is_a_python_warning(tmp_path, testdata):
    (tmp_path / "a.rec").write_bytes((testdata / MAIN).read_bytes())
    (tmp_path / "a.seek").write_bytes(b"cut")
    with pytest.warns(UserWarning, match=r"a\.seek: it is cut"):
        list(ImageLoader(tmp_path / "a.rec", "val"))
