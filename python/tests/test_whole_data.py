"""A run gets the samples that the user means, or is told why not."""

import io
import sys

import pytest
from PIL import Image

import recfeed.mxnet as mx
from recfeed import Header, ImageLoader, Reader, Writer

pytestmark = pytest.mark.filterwarnings("error")


def picture(kind="PNG"):
    out = io.BytesIO()
    Image.new("RGB", (32, 32), (9, 99, 199)).save(out, kind)
    return out.getvalue()


def put(path, data=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(picture() if data is None else data)


def write(path, ids, label=0):
    with Writer(path) as writer:
        for number in ids:
            writer.write(number, Header(label, number).pack(picture()))


def labels(loader):
    return [label for batch in loader for label in batch.labels.ravel().tolist()]


@pytest.mark.parametrize("lines", [0, 2])
def test_an_index_hides_no_records_unless_it_is_a_named_subset(tmp_path, lines):
    write(tmp_path / "a.rec", range(5))
    some = "".join((tmp_path / "a.idx").read_text().splitlines(keepends=True)[:lines])
    (tmp_path / "a.idx").write_text(some)
    with pytest.warns(UserWarning, match=r"a\.idx leaves out"):
        assert len(labels(ImageLoader(tmp_path / "a.rec", "val"))) == 5
    with pytest.warns(UserWarning, match=r"a\.idx leaves out"):
        assert mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "r").keys == [0, 1, 2, 3, 4]
    if lines:
        (tmp_path / "subset.idx").write_text(some)
        assert len(Reader(tmp_path / "a.rec", index_path=tmp_path / "subset.idx")) == lines


def test_a_missing_shard_is_refused_but_one_that_is_left_out_is_not(tmp_path):
    shards = [tmp_path / f"a-{number:05}-of-00003.rec" for number in range(3)]
    for number, shard in enumerate(shards):
        write(shard, [number])
    assert len(Reader(shards[:2])) == 2
    shards[1].unlink()
    for source in (tmp_path, tmp_path / "a-*"):
        with pytest.raises(ValueError, match=r"a-00001-of-00003\.rec is missing"):
            ImageLoader(source, "val")
    write(tmp_path / "a-00000-of-00001.rec", [0])
    with pytest.raises(ValueError, match="two sets"):
        Reader(tmp_path)


def test_litter_is_no_class_and_no_image_and_letter_case_does_not_matter(tmp_path):
    for name in ("cat/a.PNG", "cat/._a.png", "__MACOSX/cat/a.png", "cat/@eaDir/a.png", "dog/b.Jpg", "dog/Thumbs.db"):
        put(tmp_path / name)
    put(tmp_path / "dog/c.PPM", picture("PPM"))
    put(tmp_path / "dog/c.txt", b"a caption")
    loader = ImageLoader(tmp_path, "val")
    assert (list(loader.classes), labels(loader)) == (["cat", "dog"], [0, 1, 1])
    with pytest.warns(UserWarning, match=r"Ignoring .*c\."):
        gluon = mx.gluon.data.vision.ImageFolderDataset(str(tmp_path))
    assert gluon.synsets == ["cat", "dog"]
    assert not any("._" in path for path, _ in gluon.items)


@pytest.mark.parametrize("source", ["photos", "photos.lst"])
def test_a_relative_path_keeps_its_meaning(tmp_path, monkeypatch, source):
    put(tmp_path / "photos/cat/a.png")
    (tmp_path / "photos.lst").write_text("0\t0\tphotos/cat/a.png\n")
    monkeypatch.chdir(tmp_path)
    loader = ImageLoader(source, "val", threads=0, prefetch=0)
    gluon = mx.gluon.data.vision
    dataset = gluon.ImageFolderDataset(source) if source == "photos" else gluon.ImageListDataset(".", source)
    monkeypatch.chdir(tmp_path / "photos")
    assert labels(loader) == [0]
    assert dataset[0][0].shape == (32, 32, 3)


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on descriptors")
def test_shards_share_one_budget_of_descriptors_and_none_changes_in_silence(run):
    code = """
        import os, resource, recfeed
        def write(version):
            for shard in range(100):
                with recfeed.Writer(f"{shard:03}.rec", overwrite=True) as writer:
                    writer.write(shard, version)
        write(b"old")
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        readers = [recfeed.Reader(".") for _ in range(5)]
        os.chdir("..")
        assert all(list(reader) == [b"old"] * 100 for reader in readers)
        os.chdir(os.path.dirname(__file__))
        write(b"a newer one")
        def read(index):
            try:
                return readers[0][index].decode()
            except OSError as error:
                return "refused" if "replaced" in str(error) else str(error)
        print(*sorted(set(map(read, range(100)))))
    """
    assert run(code) == "old refused\n"


def test_the_further_labels_of_faces_come_when_they_are_asked_for(testdata):
    reader = Reader("records/insightface.rec", images_only=True)
    stored = [reader.header(index).label.tolist() for index in range(len(reader))]
    batches = mx.io.ImageRecordIter(
        path_imgrec="records/insightface.rec", data_shape=(3, 8, 8), batch_size=3, label_width=2
    )
    assert [label for batch in batches for label in batch.label[0].tolist()] == stored
