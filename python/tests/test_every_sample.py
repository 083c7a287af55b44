"""An epoch over a folder or over tar shards has every image once, each with its own fields."""

import os
import shutil
import tarfile

import pytest
from sources import command, flat, levels_and_labels, put, write_classes, write_tar

import recfeed
from recfeed import ImageLoader

pytestmark = pytest.mark.filterwarnings("error")

AVIF = b"\0\0\0\x1cftypavif" + bytes(20)


def tar_of(folder):
    with tarfile.open(path := folder.with_suffix(".tar"), "w") as tar:
        tar.add(folder, f"./{folder.name}")
    return path


def with_and_without_index(shard):
    yield shard
    command("index", shard)
    yield shard


def test_a_tar_of_class_folders_gives_what_the_folder_gives(tmp_path):
    folder = write_classes(tmp_path / "photos", ["ant", "cat", "dog"])
    (folder / "bee").mkdir()
    os.link(folder / "ant/0.png", folder / "cat/hard.png")
    (folder / "ant/soft.png").symlink_to("../cat/hard.png")
    put(folder / "dog/download", flat(7))
    put(folder / "dog/0.bmp", flat(8, kind="BMP"))
    wanted = levels_and_labels(folder)
    assert wanted == [(97, 0), (97, 0), (99, 2), (97, 2), (8, 3), (100, 3), (7, 3)]
    for shard in with_and_without_index(tar_of(folder)):
        assert levels_and_labels(shard) == wanted
        assert ImageLoader(shard).classes == ["ant", "bee", "cat", "dog"]
    command("pack", shard, tmp_path / "a.rec")
    assert levels_and_labels(tmp_path / "a.rec") == wanted


def test_an_image_that_cannot_be_read_is_a_bad_sample(tmp_path):
    folder = write_classes(tmp_path / "photos", ["cat", "dog"])
    put(folder / "cat/phone.avif", AVIF)
    (folder / "dog/gone.png").symlink_to("/nowhere.png")
    for source in (folder, tar_of(folder)):
        (batch,) = ImageLoader(source, bad_samples="zero")
        assert (len(batch.data), [bad.index for bad in batch.rows.bad_samples]) == (4, [1, 3])
    assert "phone.avif" in command("pack", folder, tmp_path / "a.rec", status=1)


def test_what_lies_beside_an_image_is_no_second_one(tmp_path):
    folder = write_classes(tmp_path, ["cat"])
    for name in ("logo.svg", "cat/0.cr2", "cat/0.png.bak"):
        put(folder / name, flat(1))
    put(folder / "cat/NOTES", b"BM stands for black and white")
    assert levels_and_labels(folder) == [(99, 0)]


def test_the_members_of_a_key_may_lie_anywhere(tmp_path):
    images = [(f"{n}.jpg", flat(10 * n, kind="JPEG")) for n in range(4)]
    others = [(f"{n}.{field}", b"%d" % n) for field in ("txt", "out.cls") for n in (2, 0, 3, 1)]
    masks = [(f"{n}.seg.png", flat(n)) for n in range(4)]
    for shard in with_and_without_index(write_tar(tmp_path / "a.tar", others[:3] + images + masks + others[3:])):
        assert levels_and_labels(shard) == [(0, 0), (10, 1), (20, 2), (30, 3)]
        extras = next(iter(ImageLoader(shard, extras=["txt", "seg.png"]))).extras
        assert extras == {"txt": ["0", "1", "2", "3"], "seg.png": [mask for _, mask in masks]}


def test_joined_shards_may_repeat_their_keys(tmp_path):
    members = [
        (f"{n % 2}.{field}", content) for n in range(4) for field, content in (("png", flat(n)), ("cls", b"%d" % n))
    ]
    assert levels_and_labels(write_tar(tmp_path / "a.tar", members)) == [(n, n) for n in range(4)]
    with pytest.raises(OSError, match="twice"):
        ImageLoader(write_tar(tmp_path / "a.tar", [*members, ("x.png", flat(0)), ("0.txt", b"whose?")]))


def test_a_field_that_does_not_hold_what_it_says_is_a_bad_sample(tmp_path):
    contents = [b'{"a": NaN}', b'{"a":', '{"a": 1}'.encode("utf-16")]
    members = [member for n, text in enumerate(contents) for member in ((f"{n}.png", flat(n)), (f"{n}.json", text))]
    shard = write_tar(tmp_path / "a.tar", members)
    (batch,) = ImageLoader(shard, extras=["json"], bad_samples="zero")
    assert ([bad.index for bad in batch.rows.bad_samples], batch.extras["json"][2]) == ([1], {"a": 1})
    assert "sample 1" in command("verify", shard, "--decode", status=1)


def test_an_index_that_may_be_stale_is_checked(tmp_path):
    def write(labels):
        pairs = (((f"{n}.png", flat(n)), (f"{n}.cls", b"%d" % label)) for n, label in enumerate(labels))
        return write_tar(tmp_path / "a.tar", [member for pair in pairs for member in pair])

    command("index", shard := write([0, 0, 0]))
    os.utime(shard, (1, 1))
    assert levels_and_labels(shard, keep_classes=[0]) == [(0, 0), (1, 0), (2, 0)]
    size = shard.stat().st_size
    assert write([0, 0, 1, 1]).stat().st_size == size
    with pytest.warns(UserWarning, match="its shard has changed"):
        assert levels_and_labels(shard, keep_classes=[1]) == [(2, 0), (3, 0)]


def test_a_stray_file_hides_no_set(tmp_path):
    photos = write_classes(tmp_path / "photos", ["cat", "dog"])
    command("pack", photos, photos / "all.rec")
    with pytest.raises(ValueError, match=r"2 records in \.rec files and also 2 image files"):
        ImageLoader(photos)

    put(tmp_path / "records/preview.png", flat(0))
    shutil.copy(photos / "all.rec", tmp_path / "records")
    put(tmp_path / "shards/preview.png", flat(0))
    write_tar(tmp_path / "shards/a.tar", [(f"{level}.png", flat(level)) for level in (99, 100)])
    for name in ("records", "shards"):
        assert [level for level, _ in levels_and_labels(tmp_path / name)] == [99, 100]


def test_a_source_without_images_is_refused(tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "data/train").mkdir(parents=True)
    recfeed.Writer(tmp_path / "data/train/a.rec").finish()
    for source in (tmp_path / "empty", tmp_path / "data", tmp_path / "data/train/a.rec", put(tmp_path / "a.lst", b"")):
        with pytest.raises(ValueError, match="holds no images"):
            ImageLoader(source, "val")
