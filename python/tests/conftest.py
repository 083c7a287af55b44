import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

TESTDATA = Path(__file__).parents[2] / "testdata"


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
    subprocess.run([sys.executable, "-m", "recfeed", "demo"], cwd=folder, check=True)
    for extension in ("rec", "idx"):
        shutil.copy(folder / f"recfeed-demo/shapes.{extension}", folder / f"train.{extension}")
    shutil.copytree(TESTDATA / "images", folder / "photos")
    return folder
