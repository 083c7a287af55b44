"""A missing label is never 0, classes come as classes, and a class has one number."""

import json
import shutil

import numpy as np
import pytest
from sources import command, flat, levels_and_labels, put, write_classes, write_tar

import recfeed
from recfeed import ImageLoader

pytestmark = pytest.mark.filterwarnings("error")

CAT, DOG, FOX = b"cdf"


def packed(folder, names):
    command("pack", write_classes(folder, names), rec := folder.with_suffix(".rec"))
    return rec


@pytest.fixture
def bare(tmp_path):
    """The same two images without labels, in every kind of source."""
    paths = [put(tmp_path / f"bare/{level}.png", flat(level)) for level in (1, 2)]
    command("pack", tmp_path / "bare", tmp_path / "bare.rec")
    command("pack", tmp_path / "bare.lst", tmp_path / "again.rec", "--root", tmp_path / "bare")
    shard = write_tar(tmp_path / "bare.tar", [(f"set/{path.name}", path.read_bytes()) for path in paths])
    command("pack", shard, tmp_path / "shard.rec")
    sources = [tmp_path / name for name in ("bare", "bare.rec", "again.rec", "shard.rec", "bare.tar")]
    return [*sources, paths, [flat(1), flat(2)], [{"path": path} for path in paths]]


def test_bare_images_have_no_labels(bare):
    for source in bare:
        assert levels_and_labels(source) == levels_and_labels(source, labels="all") == [(1, None), (2, None)]
        for options in ({"labels": "class"}, {"preset": "deit"}, {"per_class": 2}, {"classes": ["a"]}):
            with pytest.raises(ValueError, match="the source has no labels: ."):
                ImageLoader(source, **options)


def test_a_missing_label_among_others_is_a_bad_sample():
    items = [(flat(1), 7), flat(2), (flat(3), None)]
    (batch,) = ImageLoader(items, bad_samples="zero")
    assert [(bad.index, "no label" in bad.message) for bad in batch.rows.bad_samples] == [(1, True), (2, True)]
    assert levels_and_labels(items, labels="none") == [(1, None), (2, None), (3, None)]


def test_labels_are_int64_where_they_are_known_to_be_classes(tmp_path):
    rec = packed(tmp_path / "a", ["cat", "dog"])
    shard = write_tar(tmp_path / "a.tar", [("0.png", flat(0)), ("0.cls", b"1")])
    for source in (tmp_path / "a", rec, shard, [(flat(0), np.int32(1))], [{"image": flat(0), "label": "cat"}]):
        labels = next(iter(ImageLoader(source))).labels
        assert (labels.dtype, labels.ndim) == (np.int64, 1)
    assert levels_and_labels(rec, labels="all") == [(CAT, [0.0]), (DOG, [1.0])]
    assert levels_and_labels([(flat(0), 1), (flat(1), 0.5)]) == [(0, [1.0]), (1, [0.5])]
    (tmp_path / "a.classes").unlink()
    assert levels_and_labels(rec) == [(CAT, [0.0]), (DOG, [1.0])]


def test_whole_numbers_stay_exact(tmp_path):
    large = 2**40 + 1
    put(tmp_path / "a.png", flat(0))
    listed = put(tmp_path / "a.lst", b"0\t%d\ta.png\n" % large)
    shard = write_tar(tmp_path / "a.tar", [("a.png", flat(0)), ("a.cls", b"%d" % large)])
    command("index", shard)
    for source in (listed, shard, [(flat(0), large)]):
        assert levels_and_labels(source) == [(0, large)]
        with pytest.raises(recfeed.Error, match="exact only up to 16777216"):
            levels_and_labels(source, labels="all")
    assert levels_and_labels([(flat(0), 2**63 - 1)]) == [(0, 2**63 - 1)]
    with pytest.raises(recfeed.Error, match="would become inf"):
        levels_and_labels([(flat(0), 1e39)])


def test_mixing_goes_over_the_classes_of_the_data():
    items = [(flat(0), 0), (flat(1), 1500)]
    for options in ({"preset": "trivial"}, {"preset": "deit"}, {"mix": recfeed.Mix(mixup=1)}):
        assert next(iter(ImageLoader(items, **options))).labels.shape == (2, 1501)


def test_merged_sets_are_joined_by_name(tmp_path):
    first, second = packed(tmp_path / "a", ["dog", "fox"]), packed(tmp_path / "b", ["cat", "dog"])
    assert levels_and_labels([first, second]) == [(DOG, 1), (FOX, 2), (CAT, 0), (DOG, 1)]
    assert ImageLoader([first, second]).classes == ImageLoader([second, first]).classes == ["cat", "dog", "fox"]
    assert levels_and_labels([first, second], classes=["fox", "dog", "cat"]) == [(DOG, 1), (FOX, 0), (CAT, 2), (DOG, 1)]
    assert levels_and_labels([first, second], keep_classes=[1]) == [(DOG, 0), (DOG, 0)]
    assert levels_and_labels([first, second], offset_labels=True) == [(DOG, 0), (FOX, 1), (CAT, 2), (DOG, 3)]

    nameless = shutil.copy(first, tmp_path / "c.rec")
    with pytest.raises(ValueError, match=r"c\.rec has no \.classes.*offset_labels"):
        ImageLoader([first, second, nameless])


def test_a_state_of_classes_that_were_numbered_otherwise_is_refused(tmp_path):
    val = write_classes(tmp_path / "val", ["dog"])
    state = ImageLoader(val).state_dict()
    write_classes(tmp_path / "train", ["cat", "dog"])
    with pytest.raises(ValueError, match="set_epoch"):
        ImageLoader(val).load_state_dict(state)


@pytest.mark.parametrize(("train", "val"), [("train", "val"), ("Training", "Testing"), ("seg_train", "seg_test")])
def test_a_validation_folder_takes_the_numbers_of_the_one_for_training(tmp_path, train, val):
    write_classes(tmp_path / train, ["cat", "dog", "fox"])
    folder = write_classes(tmp_path / val, ["fox"])
    command("pack", folder, tmp_path / "v.rec")
    assert levels_and_labels(folder) == levels_and_labels(tmp_path / "v.rec") == [(FOX, 2)]
    write_classes(folder, ["ant"])
    assert levels_and_labels(folder) == [(ord("a"), 3), (FOX, 2)]
    shutil.rmtree(folder / "fox")
    assert ImageLoader(folder).classes == ["ant"]
    assert ImageLoader(write_classes(tmp_path / "subset", ["fox"])).classes == ["fox"]


def test_splits_are_no_classes(tmp_path):
    for split in ("test", "train"):
        write_classes(tmp_path / "data" / split, ["cat"])
    with pytest.raises(ValueError, match=r"such as .*data.train"):
        ImageLoader(tmp_path / "data")
    assert levels_and_labels(write_classes(tmp_path / "bare", ["train", "val"])) == [(116, None), (118, None)]
    for names in (["tank", "train"], ["bullet_train", "test_tube"]):
        assert ImageLoader(write_classes(tmp_path / names[0], names)).classes == names


@pytest.mark.parametrize(
    "content",
    [
        "dog\r\ncafé\r\n".encode("utf-16"),
        "\ufeffdog\rcafé".encode(),
        "\ndog \n\n café\n  \n".encode(),
        '# animals\n"dog"\n"café"\n'.encode(),
    ],
)
def test_names_are_read_as_people_save_them(tmp_path, content):
    rec = packed(tmp_path / "a", ["cat", "dog"])
    put(tmp_path / "a.classes", content)
    assert ImageLoader(rec).classes == ["dog", "café"]


@pytest.mark.parametrize(
    ("content", "words"), [(b"Label\r\nb\r\na\r\n", "1: .* title"), (b"b\ncaf\xe9\n", "2: .*UTF-8")]
)
def test_names_that_cannot_be_read_are_refused(tmp_path, content, words):
    rec = packed(tmp_path / "a", ["cat", "dog"])
    put(tmp_path / "a.classes", content)
    with pytest.raises(ValueError, match=rf"a\.classes, line {words}"):
        ImageLoader(rec)


def test_packing_never_leaves_the_names_of_other_records(tmp_path):
    rec = packed(tmp_path / "a", ["cat", "dog"])
    birds = put(tmp_path / "birds.lst", b"0\t2\tdog/0.png\n")
    repack = ("pack", birds, rec, "--root", tmp_path / "a", "--force")
    command(*repack)
    assert ImageLoader(rec).classes == []
    by_hand = put(tmp_path / "a.classes", b"hen\njay\nowl\n")
    assert "a.classes names the classes" in command(*repack, status=1)
    by_hand.rename(tmp_path / "birds.classes")
    command(*repack)
    assert ImageLoader(rec).classes == ["hen", "jay", "owl"]


def test_packing_drops_no_field_that_may_be_the_label(tmp_path):
    shard = write_tar(tmp_path / "a.tar", [("a.png", flat(1)), ("a.label", b"5")])
    assert '["label"]; give --label-field' in command("pack", shard, tmp_path / "a.rec", status=1)
    command("pack", shard, tmp_path / "a.rec", "--label-field", "label")
    command("pack", shard, tmp_path / "b.rec", "--drop-fields")
    assert (
        levels_and_labels(tmp_path / "a.rec", labels="class")
        == levels_and_labels(shard, label_column="label")
        == [(1, 5)]
    )
    assert json.loads(command("info", tmp_path / "b.rec", "--json"))["layout"] == "unlabelled"
