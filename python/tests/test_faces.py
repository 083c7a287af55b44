import io
import itertools

import numpy as np
import pytest
from PIL import Image
from sources import write_faces

import recfeed
from recfeed import transforms as T

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def sets(tmp_path):
    """The second has no class 1, and a class of one image."""
    return [write_faces(tmp_path / "a.rec", [4, 5, 4]), write_faces(tmp_path / "b.rec", [4, 0, 6, 1])]


def loader_of(source, **options):
    return recfeed.ImageLoader(source, "faces", **{"labels": "class", "threads": 2} | options)


def classes_by_index(loader):
    pairs = (pair for batch in loader for pair in zip(batch.rows.indices.tolist(), batch.labels.tolist(), strict=True))
    return [label for _, label in sorted(pairs)]


def test_merged_sets_are_refused_until_it_is_said_whether_they_share_people(sets):
    with pytest.raises(ValueError, match="offset_labels=True"):
        loader_of(sets)
    assert loader_of(sets, offset_labels=False).num_classes == 4
    assert max(classes_by_index(loader_of(sets, offset_labels=False))) == 3
    merged = loader_of(sets, offset_labels=True)
    assert classes_by_index(merged) == [0] * 4 + [1] * 5 + [2] * 4 + [3] * 4 + [5] * 6 + [6]
    assert merged.num_classes == 7


def test_the_shards_of_one_set_share_their_classes(tmp_path, sets):
    shards = [write_faces(tmp_path / f"c-0000{number}-of-00002.rec", [1, 1]) for number in range(2)]
    assert classes_by_index(loader_of(shards)) == [0, 1, 0, 1]
    assert classes_by_index(loader_of([*shards, sets[0]], offset_labels=True))[:5] == [0, 1, 0, 1, 2]


def test_a_validation_part_has_the_classes_that_its_set_names(tmp_path, sets):
    part = write_faces(tmp_path / "a_val.rec", [1, 1])
    with pytest.raises(ValueError, match="a_val.rec is a part of a set that has no .classes"):
        loader_of([part, sets[1]], offset_labels=True)
    (tmp_path / "a.classes").write_text("one\ntwo\nthree\n")
    assert classes_by_index(loader_of([part, sets[1]], offset_labels=True))[:3] == [0, 1, 3]


@pytest.mark.parametrize("shuffle", [True, False, "blocks"])
def test_kept_classes_are_numbered_by_their_places_or_as_given(sets, shuffle):
    listed = loader_of(sets, offset_labels=True, keep_classes=[5, 1], shuffle=shuffle)
    assert (classes_by_index(listed), listed.num_classes) == ([1] * 5 + [0] * 6, 2)
    assert sorted(next(iter(listed)).rows.indices) == [*range(4, 9), *range(17, 23)]
    mapped = loader_of(sets, offset_labels=True, keep_classes={0: 8, 3: 8, 6: 6}, shuffle=shuffle)
    assert (classes_by_index(mapped), mapped.num_classes) == ([8] * 8 + [6], 9)


def test_kept_classes_keep_their_names(testdata):
    loader = recfeed.ImageLoader("images", "val", keep_classes=[1], labels="class")
    assert (loader.classes, loader.num_classes, classes_by_index(loader)) == (["squares"], 1, [0] * 6)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"keep_classes": []}, "leaves no image"),
        ({"keep_classes": [1, 1]}, "1 twice"),
        ({"keep_classes": [9]}, "no image has any"),
        ({"keep_classes": "12"}, "list of classes"),
        ({"per_class": 3, "batch_size": 4}, "multiple of per_class"),
        ({"per_class": 2, "batch_size": 8}, "needs 4 classes, but there are 3"),
        ({"per_class": 2, "batch_size": 4, "shuffle": False}, "per_class decides the order"),
        ({"per_class": 2, "batch_size": 4, "sampler": [0, 1]}, "per_class decides the order"),
        ({"per_class": 2, "batch_size": 4, "repeats": 2}, "repeats cannot go"),
        ({"per_class": 2, "batch_size": 4, "labels": "detection"}, "no one class"),
    ],
)
def test_what_cannot_be_done_is_refused(sets, options, words):
    with pytest.raises(ValueError, match=words):
        loader_of(sets[0], **options)


def test_a_class_that_is_kept_and_absent_gets_a_warning(sets):
    with pytest.warns(UserWarning, match="1 of keep_classes have no image; the first is 1"):
        loader_of(sets[1], keep_classes=range(3))


def test_an_image_without_a_class_is_an_error_or_is_said_to_be_left_out(sets):
    jpeg = recfeed.Header.unpack(recfeed.Reader(sets[0]).get(1))[1]
    items = [(jpeg, label) for label in (0, 0, 1.5, 1, 1, -1)]
    with pytest.raises(recfeed.Error, match="item 2: its label is 1.5"):
        loader_of(items, per_class=2, batch_size=4)
    with pytest.warns(UserWarning, match="2 images have no class"):
        assert classes_by_index(loader_of(items, per_class=2, batch_size=4, bad_samples="zero")) == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="goes with .rec files"):
        loader_of(items, offset_labels=True)


def as_rank(monkeypatch, rank, ranks):
    monkeypatch.setenv("RANK", str(rank))
    monkeypatch.setenv("WORLD_SIZE", str(ranks))


def test_balanced_batches_are_dealt_to_ranks_and_resume(sets, monkeypatch):
    def balanced(**options):
        with pytest.warns(UserWarning, match="1 of 6 classes have fewer than 2 images"):
            return loader_of(sets, offset_labels=True, per_class=2, batch_size=6, seed=3, **options)

    whole = list(balanced())
    assert len(whole) == 4
    for batch in whole:
        assert len(set(batch.labels)) == 3 and (batch.labels[::2] == batch.labels[1::2]).all()
    for rank in range(2):
        as_rank(monkeypatch, rank, 2)
        loader, resumed = balanced(distributed=True), balanced(distributed=True)
        assert len(loader) == 2 and np.array_equal(next(iter(loader)).data, whole[rank].data)
        resumed.load_state_dict(loader.state_dict())
        assert [batch.data.tobytes() for batch in resumed] == [whole[2 + rank].data.tobytes()]


@pytest.mark.parametrize("of_images", [True, False])
def test_a_users_batches_are_dealt_whole(sets, monkeypatch, of_images):
    def loader(batches=((0, 1), (2,), (3, 4, 5)), **options):
        options |= {"batch_sampler": batches, "distributed": True}
        return loader_of(sets[0], **options) if of_images else recfeed.DataLoader(range(9), **options)

    def real_rows(loader):
        return [loader.rows.indices[~loader.rows.filler].tolist() for _ in loader]

    as_rank(monkeypatch, 0, 2)
    first = loader()
    assert (len(first), real_rows(first), len(loader(last_batch="discard"))) == (2, [[0, 1], []], 1)
    next(iter(first))
    as_rank(monkeypatch, 1, 2)
    second = loader()
    assert real_rows(second) == [[2], [3, 4, 5]]
    second.load_state_dict(first.state_dict())
    assert real_rows(second) == [[3, 4, 5]]
    with pytest.raises(ValueError, match="another order"):
        loader([[1, 0], [2], [3, 4, 5]]).load_state_dict(first.state_dict())
    with pytest.raises(ValueError, match="split again"):
        loader(type("Share", (list,), {"rank": 1})([[0]]))


NOISE = np.random.default_rng(0).integers(1, 256, (112, 112, 3), np.uint8)


def test_a_crop_in_place_keeps_one_rectangle_on_black():
    shares = []
    for seed in range(300):
        image = T.CropInPlace()(NOISE, seed)
        rows, columns = (np.flatnonzero(image.any(axis=axes)) for axes in ((1, 2), (0, 2)))
        window = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        assert np.array_equal(image[window], NOISE[window]) and 0.73 < len(columns) / len(rows) < 1.37
        shares.append(len(rows) * len(columns) / 112**2)
    assert 0.19 < min(shares) < 0.22 and max(shares) > 0.9


def test_a_low_resolution_goes_down_and_up_with_any_two_kernels():
    kernels = [T.Filter(kernel, antialias=False) for kernel in ("nearest", "bilinear", "cubic", "area", "lanczos")]
    expected = {
        T.Resize(112, up)(T.Resize(33, down)(NOISE)).tobytes() for down, up in itertools.product(kernels, kernels)
    }
    assert {T.LowResolution(0.3)(NOISE, seed).tobytes() for seed in range(300)} == expected
    assert np.array_equal(T.LowResolution(1)(NOISE), NOISE)


def test_the_preset_leaves_half_of_the_images_alone():
    file = io.BytesIO()
    Image.fromarray(NOISE).save(file, "PNG")
    items = [(file.getvalue(), 0)] * 400
    data = next(iter(recfeed.ImageLoader(items, "adaface", 400, layout="nhwc"))).data
    plain = NOISE / 127.5 - 1
    untouched = [np.abs(data - image).max(axis=(1, 2, 3)) < 1e-6 for image in (plain, plain[:, ::-1])]
    assert all(0.2 < share.mean() < 0.32 for share in untouched)
    assert 0.1 < ((data == -1).all(axis=3).mean(axis=(1, 2)) > 0.05).mean() < 0.25
