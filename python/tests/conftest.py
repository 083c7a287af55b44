import io
import os
import pickle
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from manual import TUTORIAL, follow
from PIL import Image
from serving import Server
from sources import drawn_face, members_of, write_faces, write_tar

import recfeed

TESTDATA = Path(__file__).parents[2] / "testdata"


@pytest.fixture(autouse=True)
def checkpoint_store(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("checkpoints")
    monkeypatch.setenv("RECFEED_CHECKPOINTS", str(folder))
    return folder


@pytest.fixture
def testdata(monkeypatch):
    """Paths in the golden files are relative to their folder."""
    monkeypatch.chdir(TESTDATA)
    return TESTDATA


@pytest.fixture
def script(tmp_path):
    """Starts a program of its own, which is ended with the test."""
    started = []

    def start(code, *arguments):
        path = tmp_path / f"script{len(started)}.py"
        path.write_text(textwrap.dedent(code), encoding="utf-8")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([sys.executable, "-u", path, *map(str, arguments)], cwd=tmp_path, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def run(script):
    """The output of a program that must succeed and print no error."""

    def output(code, *arguments):
        process = script(code, *arguments)
        out, errors = process.communicate(timeout=120)
        assert (process.returncode, errors) == (0, "")
        return out

    return output


@pytest.fixture(scope="session")
def users_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user")
    follow(TUTORIAL, folder, "sh", "python")
    # These stand for a user's downloads from InsightFace.
    for name in ("ms1m", "casia"):
        (folder / name).mkdir()
        write_faces(folder / name / "train.rec", [5] * 20)
    (folder / "ms1m/lfw.bin").write_bytes(pickle.dumps(([drawn_face(seed) for seed in range(6)], [True, False, True])))
    return folder


@pytest.fixture(scope="session")
def samples():
    """200 drawn JPEGs of many sizes, each with a label."""
    made = []
    for number in range(200):
        pixels = np.random.default_rng(number).integers(0, 256, (40 + number % 7 * 8, 64 - number % 5 * 4, 3), np.uint8)
        Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG")
        made.append((file.getvalue(), number % 10))
    return made


@pytest.fixture
def stored(samples, tmp_path):
    """A folder with the samples as a.rec, and as the shards s-0.tar and s-1.tar."""
    (folder := tmp_path / "data").mkdir()
    with recfeed.Writer(folder / "a.rec") as writer:
        for key, (image, label) in enumerate(samples):
            writer.write(key, recfeed.Header(label, key).pack(image))
    for shard, keys in enumerate([range(120), range(120, 200)]):
        write_tar(folder / f"s-{shard}.tar", [member for key in keys for member in members_of(key, *samples[key])])
    return folder


@pytest.fixture
def server(stored, monkeypatch, tmp_path):
    with Server(stored) as server:
        # With these, no client asks a cloud's address for credentials.
        for name in [
            name
            for name in os.environ
            if name.startswith(("AWS_", "GOOGLE_", "AZURE_", "HF_")) or name.lower().endswith("_proxy")
        ]:
            monkeypatch.delenv(name)
        variables = {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "secret",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        variables |= {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials"}
        for name, value in (variables | {"AWS_ENDPOINT_URL": server.url, "STORAGE_EMULATOR_HOST": server.url}).items():
            monkeypatch.setenv(name, str(value))
        yield server
