"""The store of JPEG checkpoints changes the speed, and nothing else."""

import hashlib
import os
import shutil
import sys

import pytest

import recfeed
from recfeed import transforms as T

PROGRAM = """
    import hashlib, sys, recfeed
    {before}
    steps = [recfeed.transforms.RandomResizedCrop(16)]
    loader = recfeed.ImageLoader(sys.argv[1], transforms=steps, batch_size=20, threads=2)
    print(hashlib.sha256(b"".join(batch.data.tobytes() for batch in loader)).hexdigest())
"""


def digest(source, between_batches=lambda: None, **options):
    found = hashlib.sha256()
    for batch in recfeed.ImageLoader(source, transforms=[T.RandomResizedCrop(16)], batch_size=20, **options):
        found.update(batch.data.tobytes())
        between_batches()
    return found.hexdigest()


def stored_bytes(folder):
    return sum(file.stat().st_size for file in folder.glob("*.values1"))


def test_other_processes_and_sources_find_what_one_has_learned(stored, run, checkpoint_store):
    wanted = digest(stored / "a.rec", checkpoint_cache=0)
    assert not list(checkpoint_store.iterdir())
    assert digest(stored / "a.rec", threads=0) == wanted
    learned = stored_bytes(checkpoint_store)
    assert run(PROGRAM.format(before=""), stored / "s-*.tar").strip() == wanted
    assert stored_bytes(checkpoint_store) == learned > 0


def test_it_may_be_deleted_in_a_run_or_switched_off(stored, checkpoint_store, monkeypatch):
    wanted = digest(stored / "a.rec")
    assert digest(stored / "a.rec", lambda: shutil.rmtree(checkpoint_store, ignore_errors=True)) == wanted
    monkeypatch.chdir(stored)
    monkeypatch.setenv("RECFEED_CHECKPOINTS", "off")
    assert digest(stored / "a.rec") == wanted and not (stored / "off").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork, permissions and limits")
class TestOnUnix:
    def test_by_default_it_is_the_users_own_under_the_temporary_folder(self, stored, tmp_path, monkeypatch):
        monkeypatch.delenv("RECFEED_CHECKPOINTS")
        monkeypatch.setenv("TMPDIR", str(tmp_path))
        digest(stored / "a.rec")
        folder = tmp_path / f"recfeed-checkpoints-{os.geteuid()}"
        assert folder.stat().st_mode & 0o777 == 0o700 and stored_bytes(folder) > 0
        shutil.rmtree(folder)
        folder.symlink_to(stored)
        digest(stored / "a.rec")
        assert stored_bytes(stored) == 0

    def test_a_limit_on_the_size_of_files_does_not_end_the_process(self, stored, run):
        before = (
            "import resource as r, signal as s; s.signal(s.SIGXFSZ, s.SIG_DFL); r.setrlimit(r.RLIMIT_FSIZE, (9, 9))"
        )
        found = run(PROGRAM.format(before=before), stored / "a.rec").strip()
        assert found == digest(stored / "a.rec")

    def test_a_forked_child_adds_to_it(self, stored, run, checkpoint_store):
        before = "held = recfeed.ImageLoader(sys.argv[2], 'val', threads=0); list(held); import os; "
        before += "os.fork() and os._exit(os.wait()[1])"
        found = run(PROGRAM.format(before=before), stored / "a.rec", stored / "s-1.tar").strip()
        learned = stored_bytes(checkpoint_store)
        assert found == digest(stored / "a.rec") and stored_bytes(checkpoint_store) < 1.05 * learned
