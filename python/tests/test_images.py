import gc
import json

import numpy as np
import pytest

import recfeed
from recfeed import ImageLoader
from recfeed import transforms as T

MAIN = "im2rec/main.rec"
pytestmark = pytest.mark.usefixtures("testdata")


def snapshot(loader):
    return [(batch.data.tobytes(), batch.labels.tolist(), batch.ids.tolist()) for batch in loader]


def test_batches_are_aligned_arrays_that_outlive_their_loader():
    loader = ImageLoader(MAIN, "train", 4, threads=2)
    kept = [batch.data for _ in range(5) for batch in loader]
    copies = [data.copy() for data in kept]
    assert len(loader) == 3 and [data.shape for data in kept[:3]] == [(4, 3, 224, 224)] * 2 + [(2, 3, 224, 224)]
    snapshot(loader)
    del loader
    gc.collect()
    for data, copy in zip(kept, copies, strict=True):
        assert data.ctypes.data % 64 == 0 and data.flags.writeable and not data.flags.owndata
        from_dlpack = getattr(np, "from_dlpack", None) or np._from_dlpack  # Its name in NumPy 1.22.
        assert np.array_equal(data, copy) and from_dlpack(data).ctypes.data == data.ctypes.data


def test_bytes_follow_seed_and_epoch_and_not_threads():
    first, second = (ImageLoader(MAIN, "train", 4, seed=1, threads=threads) for threads in (0, 3))
    epochs = [snapshot(first), snapshot(first)]
    assert epochs[0] != epochs[1] and snapshot(ImageLoader(MAIN, "train", 4, seed=2)) != epochs[0]
    second.set_epoch(1)
    assert snapshot(second) == epochs[1] and second.epoch == 2


def test_a_state_resumes_and_another_files_is_refused():
    loader = ImageLoader(MAIN, "train", 3)
    wanted = snapshot(ImageLoader(MAIN, "train", 3))
    next(iter(loader))
    state = json.loads(json.dumps(loader.state_dict()))
    resumed = ImageLoader(MAIN, "train", 3, threads=1)
    resumed.load_state_dict(state)
    resumed.set_epoch(0)
    assert snapshot(resumed) == wanted[1:]
    with pytest.raises(ValueError, match="10 samples"):
        ImageLoader("records/shard_a.rec", "train", 3).load_state_dict(state)


def test_ranks_come_from_torchruns_variables_only_on_request(monkeypatch):
    with pytest.raises(ValueError, match="WORLD_SIZE"):
        ImageLoader(MAIN, "val", distributed=True)
    monkeypatch.setenv("WORLD_SIZE", "3")
    seen = []
    for rank in range(3):
        monkeypatch.setenv("RANK", str(rank))
        batches = list(ImageLoader(MAIN, "train", 2, distributed=True, last_batch="pad"))
        assert len(batches) == 2
        seen += [int(one) for batch in batches for one in batch.ids[~batch.rows.filler]]
    assert sorted(seen) == list(range(10)) and len(ImageLoader(MAIN, "val", 1)) == 10
    with pytest.raises(ValueError, match="sampler"):
        ImageLoader(MAIN, "val", distributed=True, sampler=[0])


@pytest.mark.parametrize(("source", "options"), [(MAIN, {}), ("images", {}), ("im2rec/main.lst", {"root": "images"})])
def test_every_kind_of_source_gives_the_same_images(source, options):
    data, labels = next(iter(ImageLoader(source, transforms=[T.Resize(8)], dtype="uint8", layout="nhwc", **options)))
    wanted = [recfeed.decode(recfeed.Header.unpack(record)[1], [T.Resize(8)]) for record in recfeed.Reader(MAIN)]
    assert sorted(map(bytes, data)) == sorted(map(bytes, wanted)) and labels.shape == (
        (10,) if source == "images" else (10, 1)
    )


STEPS = [
    T.Resize((5, 9), T.Filter("lanczos", antialias=False)),
    T.ResizeShort(7),
    T.Enlarge(64),
    T.Fit(9),
    T.Cover((5, 9), random=True),
    T.Crop(1, 2, 5),
    T.CenterCrop(5),
    T.CenterSquare(),
    T.RandomCrop(5),
    T.RandomResizedCrop(5),
    T.RandomAreaCrop(5),
    T.RandomSideCrop((4, 8)),
    T.RandomBoxCrop([T.BoxCrop(scale=(0.3, 0.6))], keep=0.5),
    T.Pad(2),
    T.RandomExpand(3),
    T.Affine(angles=(10, 20)),
    T.Affine(one_of=[90]),
    T.ColorJitter(0.5, 0.5, 0.5),
    T.Hsl(90),
    T.PcaNoise(5),
    T.FlipHorizontal(1),
    T.FlipVertical(1),
    T.Sometimes(1, T.Pad(1)),
    T.Normalize(mean=[1, 2, 3], std=2),
    T.OneOf([T.Pad(1), [T.Invert(), T.Custom(lambda image, rng: image // 2, moves_pixels=False)]]),
    T.PadSides(1, 2, 3, 4, mode="reflect"),
    T.CropOrPad(50),
    T.ResizeKeepRatio(7),
    T.Warp(rotate=30),
    T.CropInPlace(area=(0.2, 0.5)),
    T.LowResolution(0.5),
    T.Grayscale(),
    T.Invert(),
    T.AutoContrast(),
    T.Equalize(),
    T.Solarize(),
    T.Posterize(),
    T.Sharpness(),
    T.GaussianBlur(),
    T.TrivialAugmentWide(),
    T.RandAugment(),
    T.AutoAugment(),
    T.TimmAugment(),
    T.RandomErasing(),
    T.Custom(lambda image, rng: image[:, :, ::-1] ^ np.uint8(rng.integers(1, 256)), moves_pixels=False),
]


def test_no_transform_is_left_untested():
    kinds = {kind for kind in vars(T).values() if isinstance(kind, type) and issubclass(kind, T.Transform)}
    assert kinds - {T.Transform} == set(map(type, STEPS))


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_each_transform_changes_the_batch(step):
    def batches(*steps):
        ordered = [T.Resize(16), *steps] if isinstance(step, (T.Normalize, T.RandomErasing)) else [*steps, T.Resize(16)]
        return snapshot(ImageLoader("im2rec/detection.rec", transforms=ordered, labels="detection"))

    assert batches(step) == batches(step) != batches()


def test_a_bad_image_is_an_error_or_a_marked_row(tmp_path):
    with recfeed.Writer(tmp_path / "bad.rec") as writer:
        for key, record in enumerate(recfeed.Reader(MAIN)):
            writer.write(key, record[:60] if key == 4 else record)
    batches = iter(ImageLoader(tmp_path / "bad.rec", "val", 5))
    with pytest.raises(recfeed.Error, match=r"bad\.rec, record 4 at"):
        next(batches)
    assert next(batches).ids.tolist() == [5, 6, 7, 8, 9]
    (batch,) = ImageLoader(tmp_path / "bad.rec", "val", bad_samples="zero")
    assert not batch.data[4].any() and batch.rows.real_rows == 9
    assert [bad.index for bad in batch.rows.bad_samples] == [4]


def test_a_custom_transforms_exception_keeps_its_type():
    with pytest.raises(ZeroDivisionError):
        list(ImageLoader(MAIN, transforms=[T.Custom(lambda image, rng: 1 // 0), T.Resize(4)]))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"preset": "trian"}, ValueError, "trian"),
        ({"preset": None}, ValueError, "size"),
        ({"batch_size": 0}, ValueError, "batch"),
        ({"threads": -1}, ValueError, "threads"),
        ({"dtype": "bfloat16"}, ValueError, "torch"),
        ({"last_batch": "drop"}, ValueError, "drop"),
        ({"num_workers": 2}, TypeError, "num_workers"),
    ],
)
def test_bad_arguments_are_named(options, error, words):
    with pytest.raises(error, match=words):
        ImageLoader(MAIN, **{"preset": "val"} | options)
