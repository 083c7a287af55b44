"""Every refusal names the argument, and what a user plainly means is taken."""

import dataclasses
import inspect

import numpy as np
import pytest
from PIL import Image
from test_images import MAIN, STEPS, snapshot

import recfeed
from recfeed import DataLoader, ImageLoader
from recfeed import transforms as T
from recfeed._loading._loader import Options

pytestmark = pytest.mark.usefixtures("testdata")
ODD = [object(), "many", -3, 2.5, float("nan"), 10**30, None, True, [], [1, 2, 3, 4, 5], [[1, 2]], {"a": 1}, b"x", len]


def check_refusals(name, attempt, other_words=()):
    refused = 0
    for value in ODD:
        try:
            attempt(value)
        except OSError:
            assert name in ("source", "masks")
        except (TypeError, ValueError) as error:
            refused += 1
            assert any(word in str(error) for word in [name, name.replace("_", " "), *other_words]), (value, error)
            assert "line 1" not in str(error) and "invalid type" not in str(error)
    assert refused > 0


def named_parameters(kind):
    return [*(name for name in inspect.signature(kind).parameters if name != "options"), *Options.__annotations__]


@pytest.mark.parametrize("name", named_parameters(ImageLoader))
def test_the_image_loader_names_a_wrong_argument(name):
    steps = {} if name == "views" else {"transforms": [T.Resize(4)]}
    check_refusals(
        name,
        lambda value: ImageLoader(**{"source": MAIN, "threads": 0} | steps | {name: value}),
        ["give all images one size"],
    )


@pytest.mark.parametrize("name", named_parameters(DataLoader))
def test_the_data_loader_names_a_wrong_argument(name):
    check_refusals(name, lambda value: DataLoader(**{"dataset": range(3), name: value}))


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_a_step_names_a_wrong_argument(step):
    for name in (field.name for field in dataclasses.fields(step)):

        def attempt(value, name=name):
            ImageLoader(MAIN, transforms=[T.Resize(99), dataclasses.replace(step, **{name: value})], threads=0)

        check_refusals(
            name,
            attempt,
            ["give all images one size", *{"mean_image": ["MeanImage", "planes"], "one_of": ["angles"]}.get(name, [])],
        )


def test_what_is_plainly_meant_is_taken():
    exact = ImageLoader(
        MAIN, transforms=[T.Resize((4, 4), T.Filter("cubic"))], batch_size=4, shuffle=True, dtype="float16"
    )
    wanted = snapshot(exact)
    for kernel in ["cubic", "BICUBIC", Image.Resampling.BICUBIC]:
        loose = ImageLoader(
            MAIN,
            transforms=T.Resize(np.array([4.0]), kernel),
            batch_size=4.0,
            shuffle=1,
            dtype=np.float16,
            layout="NCHW",
            checkpoint_cache=1e9,
            timeout=float("inf"),
            seed=np.uint8(0),
        )
        assert snapshot(loose) == wanted


def test_a_wrong_state_names_its_field():
    loader = ImageLoader(MAIN, "val")
    with pytest.raises(ValueError, match="the state: cursor"):
        loader.load_state_dict(loader.state_dict() | {"cursor": "3"})


def test_subclasses_of_steps_work():
    class Small(T.RandomCrop):
        def __init__(self):
            super().__init__(5)

    class FlipAndInvert(T.FlipHorizontal):
        def __call__(self, image, seed=None):
            return 255 - super().__call__(image, seed)

    def data(*steps):
        return next(iter(ImageLoader(MAIN, transforms=steps, dtype="uint8"))).data

    assert np.array_equal(data(Small()), data(T.RandomCrop(5)))
    assert np.array_equal(data(Small(), FlipAndInvert(1)), 255 - data(Small())[..., ::-1])


def test_normalize_is_refused_where_it_cannot_run():
    with pytest.raises(ValueError, match="Normalize"):
        ImageLoader(MAIN, transforms=[T.Resize(4), T.Sometimes(0, T.Normalize())])
    with pytest.raises(ValueError, match="Normalize"):
        recfeed.decode(b"", [T.Normalize()])
