import json
import os
import shutil
import tarfile

import pytest
from conftest import TESTDATA
from sources import batches, command, epoch, loader_of, members_of, write_tar

import recfeed

pytestmark = pytest.mark.filterwarnings("error")


def test_every_way_to_name_shards_gives_the_records_batches(stored):
    wanted = batches(stored / "a.rec")
    names = [
        f"{stored}/s-{{0..1}}.tar",
        f"{stored}/s-*",
        f"{stored}/s-0.tar::{stored}/s-1.tar",
        sorted(stored.glob("*.tar")),
    ]
    for source in names:
        assert batches(source) == wanted
    (stored / "a.rec").unlink()
    assert batches(stored, threads=0) == wanted


@pytest.mark.parametrize("form", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_keys_and_fields_follow_webdatasets_rules(form, samples, tmp_path):
    image, long = samples[0][0], "./" + "v1.0/" * 25
    members = [("__meta__/x.jpg", image), ("set", None), ("README", b"no dot"), (f"{long}._a.JPG", b"litter")]
    members += [(f"{long}a.seg.PNG", b"mask"), (f"{long}a.JPG", image), (f"{long}a.cls", b" 7\n")]
    members += [("b.cls", b"3"), ("._b.left.jpg", b"litter"), ("b.left.jpg", image), ("b.seg.png.txt", b"")]
    shard = write_tar(tmp_path / "a.tar", members, form)
    (batch,) = loader_of(shard, shuffle=False, extras=["key"])
    assert (batch.labels.tolist(), batch.extras) == ([7, 3], {"key": [f"{long}a", "b"]})
    (batch,) = loader_of(shard, shuffle=False, extras=["seg.png"], bad_samples="zero")
    assert batch.extras["seg.png"] == [b"mask", b""]
    assert 'the sample "b" has no field "seg.png"' in batch.rows.bad_samples[0].message


def test_captions_belong_to_their_rows(stored):
    for batch in loader_of(f"{stored}/*.tar", extras=["txt", "json"]):
        assert batch.extras == {"txt": [f"café {key}" for key in batch.ids], "json": [{"n": key} for key in batch.ids]}


def test_ranks_share_an_epoch_and_a_state_resumes(stored, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "3")
    for shuffle in (True, "blocks"):
        seen = []
        for rank in range(3):
            monkeypatch.setenv("RANK", str(rank))
            loader = loader_of(f"{stored}/*.tar", distributed=True, shuffle=shuffle)
            rows = [batch.rows for batch in loader]
            assert len(rows) == 5
            seen += [index for row in rows for index in row.indices[~row.filler]]
        assert sorted(seen) == list(range(200)) != seen
    next(loop := iter(loader))
    resumed = loader_of(f"{stored}/*.tar", distributed=True, shuffle="blocks")
    resumed.load_state_dict(loader.state_dict())
    assert epoch(resumed) == epoch(loop)


def test_a_shard_that_is_cut_anywhere_is_named(samples, tmp_path):
    whole = write_tar(tmp_path / "whole.tar", members_of(0, *samples[0]) + members_of(1, *samples[1])).read_bytes()
    for length in [*range(0, len(whole.rstrip(b"\0")) + 512, 512), 100, 2000, 4000]:
        (tmp_path / "cut.tar").write_bytes(whole[:length])
        with pytest.raises(OSError, match=r"cut\.tar: the shard is cut"):
            loader_of(tmp_path / "cut.tar")


def test_faults_of_samples_are_told(samples, tmp_path):
    image = samples[0][0]
    with pytest.raises(OSError, match='"a" has the field "jpg" twice'):
        loader_of(write_tar(tmp_path / "a.tar", [("a.jpg", image), ("a.JPG", image)]))
    with pytest.warns(UserWarning, match="1 keys have no image"):
        loader_of(write_tar(tmp_path / "a.tar", [("a.jpg", image), ("stats.json", b"{}")]))
    for cls, words in [([("b.cls", b"cat")], "whole number"), ([("b.cls", b"1.5")], "whole"), ([], "no label")]:
        shard = write_tar(tmp_path / "a.tar", [("a.cls", b"1"), ("a.jpg", image), *cls, ("b.jpg", image)])
        with pytest.raises(recfeed.Error, match=f"a.tar, sample 1.*{words}"):
            epoch(loader_of(shard))


def test_other_kinds_of_file_say_how_to_load_them(samples, tmp_path):
    for name in ("a.tar", "a.tar.gz"):
        with pytest.raises(Exception, match="compressed with gzip; decompress it"):
            loader_of(write_tar(tmp_path / name, members_of(0, *samples[0]), mode="w:gz"))
    (tmp_path / "set").mkdir()
    (tmp_path / "set/train.arrow").write_bytes(b"ARROW1" + bytes(100))
    for source in (tmp_path / "set", tmp_path / "set/train.arrow"):
        with pytest.raises(Exception, match=r"an Arrow table; load it in Python"):
            loader_of(source)


def test_archives_beside_their_images_leave_a_folder_of_images(samples, tmp_path):
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat/a.jpg").write_bytes(samples[0][0])
    write_tar(tmp_path / "cat.tar", members_of(0, *samples[0]))
    assert loader_of(tmp_path).classes == ["cat"]


def test_a_stored_index_is_used_and_checked(stored, samples, tmp_path):
    shards, wanted = f"{stored}/*.tar", batches(stored / "a.rec")
    assert "200 samples" in command("index", shards, "--index-folder", tmp_path / "indexes")
    assert sorted(path.suffix for path in (tmp_path / "indexes").iterdir()) == [".seek", ".seek", ".tidx", ".tidx"]
    assert batches(shards, index_folder=tmp_path / "indexes") == wanted
    command("index", shards)
    assert "--force" in command("index", shards, status=1)
    assert batches(shards) == wanted

    # With its start, its size and its time unchanged, only reading a sample can tell.
    shard = stored / "s-0.tar"
    before, time = shard.read_bytes(), shard.stat().st_mtime_ns
    shard.write_bytes(before[:50_000] + bytes(512) + before[50_000:-512])
    os.utime(shard, ns=(time, time))
    with pytest.raises(recfeed.Error, match="s-0.tar.*has changed since it was indexed"):
        batches(shards)
    write_tar(shard, members_of(0, *samples[5]))
    with pytest.warns(UserWarning, match="s-0.tidx: it is of another shard"):
        assert len(loader_of(shards, batch_size=1)) == 81
    assert "s-0.tidx: it is of another shard" in command("verify", shards, status=1)

    index = stored / "s-1.tidx"
    index.write_bytes(index.read_bytes()[:-20] + b"x" + index.read_bytes()[-19:])
    with pytest.warns(UserWarning, match="s-1.tidx: it is cut or damaged"):
        assert len(loader_of(stored / "s-1.tar", batch_size=1)) == 80


@pytest.mark.parametrize("version", [1, 2])
def test_the_stored_index_of_each_version_opens(tmp_path, version):
    shutil.copy(TESTDATA / "stored/shard.tar", tmp_path)
    wanted = batches(tmp_path / "shard.tar")
    shutil.copy(TESTDATA / f"stored/shard-v{version}.tidx", tmp_path / "shard.tidx")
    assert batches(tmp_path / "shard.tar") == wanted
    command("verify", tmp_path / "shard.tar")


def test_the_commands_take_shards(stored, tmp_path):
    shards = f"{stored}/s-{{0,1}}.tar"
    info = json.loads(command("info", shards, "--json"))
    assert (info["records"], info["classes"], info["fields"]) == (200, 10, ["cls", "jpg", "json", "txt"])
    assert "200 intact samples" in command("verify", shards, "--decode")
    assert "200 records" in command("bench", shards, "--epochs", 1, "--shuffle", "blocks")
    command("preview", shards, "--batch-size", 2, "-o", tmp_path / "preview.png")
    assert '["json", "txt"] are not packed' in command("pack", shards, tmp_path / "b.rec")
    assert (tmp_path / "b.rec").read_bytes() == (stored / "a.rec").read_bytes()
    assert (tmp_path / "b.lst").read_text().splitlines()[3].endswith("set/0003")

    write_tar(stored / "s-0.tar", [("a.jpg", b"no image")])
    (stored / "s-1.tar").write_bytes((stored / "s-1.tar").read_bytes()[:9000])
    report = command("verify", shards, "--decode", status=1)
    assert "s-0.tar, sample 0" in report and "s-1.tar: the shard is cut" in report
