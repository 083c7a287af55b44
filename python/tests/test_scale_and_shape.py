"""Steps give the scale and the shape that they seem to."""

import numpy as np
import pytest
from sources import flat, write_classes

import recfeed
from recfeed import ImageLoader
from recfeed import transforms as T

pytestmark = pytest.mark.filterwarnings("error")

CAT = ord("c")


@pytest.mark.parametrize(
    ("normalize", "wanted"),
    [
        (T.Normalize(0.5, 0.25), (51 / 255 - 0.5) / 0.25),
        (T.Normalize((0.4, 0.5, 0.6), 1), 51 / 255 - 0.4),
        (T.Normalize(0.5, 0.25, white=255), (51 - 0.5) / 0.25),
        (T.Normalize(0, 0.5), 102),
        (T.Normalize(0, 0.5, white=1), 0.4),
        (T.Normalize(), 51),
    ],
)
def test_statistics_are_on_the_scale_that_they_fit(normalize, wanted):
    assert next(iter(ImageLoader([flat(51)], transforms=normalize))).data[0, 0, 0, 0] == pytest.approx(wanted, 1e-5)


def test_steps_that_replace_a_presets_keep_its_scale(tmp_path):
    folder = write_classes(tmp_path, ["cat"])
    for steps in ([T.Resize(4)], [[T.Resize(4), T.RandomErasing(0)]]):
        data = next(iter(ImageLoader(folder, "train", transforms=steps))).data
        assert data[0, 0, 0, 0] == pytest.approx((CAT - 123.675) / 58.395)
    assert next(iter(ImageLoader(folder, "train", transforms=[T.Normalize()]))).data[0, 0, 0, 0] == CAT


def test_one_number_keeps_the_ratio_before_a_crop(samples):
    image = samples[0][0]

    def result(*steps):
        return recfeed.decode(image, steps)

    flip, crop = T.FlipHorizontal(1), T.CenterCrop(16)
    assert np.array_equal(result(T.Resize(20), flip, crop), result(T.ResizeShort(20), flip, crop))
    assert not np.array_equal(result(T.Resize(20), crop), result(T.Resize((20, 20)), crop))
    assert np.array_equal(result(crop, T.Resize(20)), result(crop, T.Resize((20, 20))))


def test_images_of_one_size_need_no_resize(samples):
    (batch,) = ImageLoader([flat(0, side=9), *[flat(1)] * 3], transforms=T.Pad(1), bad_samples="zero")
    assert (batch.data.shape, [bad.index for bad in batch.rows.bad_samples]) == ((4, 3, 10, 10), [0])
    with pytest.raises(ValueError, match="do not give all images one size"):
        ImageLoader(samples, transforms=T.FlipHorizontal())
