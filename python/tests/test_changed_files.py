"""Files that change under a loader, or between the pickling of a reader and its use."""

import os
import pickle
import shutil

import pytest
from sources import command, epoch, loader_of, members_of, write_tar

import recfeed
import recfeed.mxnet as mx
from recfeed import Header, Reader, Writer

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", ["a.rec", "s-0.tar"])
def test_a_file_that_is_rewritten_ends_the_epoch_and_is_no_bad_sample(stored, name):
    path = stored / name
    os.utime(path, (0, 0))
    with loader_of(path, threads=0, prefetch=0, bad_samples="zero") as loader:
        batches = iter(loader)
        next(batches)
        path.write_bytes(path.read_bytes()[::-1])
        with pytest.raises(OSError, match=f"{name}.*changed since it was opened"):
            list(batches)


def test_a_file_that_is_touched_is_read_on(stored):
    with loader_of(stored / "a.rec") as untouched:
        wanted = epoch(untouched)
    with loader_of(stored / "a.rec", threads=0, prefetch=0) as loader:
        os.utime(stored / "a.rec", (0, 0))
        assert epoch(loader) == wanted


def write(path, labels):
    with Writer(path, overwrite=True) as writer:
        for key, label in enumerate(labels):
            writer.write(key, Header(label, key).pack(bytes(100_000)))


READERS = {
    "ours": (Reader, lambda reader: reader[0]),
    "in order": (lambda rec: mx.recordio.MXRecordIO(rec, "r"), lambda reader: reader.read()),
    "by key": (lambda rec: mx.recordio.MXIndexedRecordIO(rec.with_suffix(".idx"), rec, "r"), lambda r: r.read_idx(0)),
}


@pytest.mark.parametrize("kind", READERS)
def test_a_pickled_reader_takes_a_copy_of_its_file_and_refuses_another(tmp_path, kind):
    open_reader, first_record = READERS[kind]
    rec = tmp_path / "a.rec"
    write(rec, [3] * 20)
    pickled = pickle.dumps(open_reader(rec))
    os.replace(shutil.copy(rec, tmp_path / "copy"), rec)
    assert Header.unpack(first_record(pickle.loads(pickled)))[0].label == 3
    write(rec, [4] * 20)
    with pytest.raises(recfeed.Error, match=r"a\.rec has changed"):
        pickle.loads(pickled)


def test_a_pickled_reader_notices_one_corrected_label(tmp_path):
    write(tmp_path / "a.rec", [3] * 20)
    pickled = pickle.dumps(Reader(tmp_path / "a.rec"))
    write(tmp_path / "a.rec", [3] * 9 + [4] + [3] * 10)
    with pytest.raises(recfeed.Error, match="has changed"):
        pickle.loads(pickled)


def test_tools_cover_the_shards_that_a_loader_leaves_out_or_refuses(tmp_path, samples):
    for key, name in enumerate(["a-0-of-2.tar", "a-1-of-2.tar", "a_val.tar"]):
        write_tar(tmp_path / name, members_of(key, *samples[key]))
    with pytest.warns(UserWarning, match=r"a_val\.tar"), loader_of(tmp_path) as loader:
        assert sum(len(batch.ids) for batch in loader) == 2
    (tmp_path / "a-1-of-2.tar").unlink()
    with pytest.raises(ValueError, match=r"a-1-of-2\.tar is missing"):
        loader_of(tmp_path)
    assert "2 shards, 2 intact samples" in command("verify", tmp_path)
    assert "2 shards indexed" in command("index", tmp_path)
