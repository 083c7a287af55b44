"""Runs the manual's Python that needs PyTorch."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[3] / "docs").glob("*.md"))


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [pytest.param(code, id=page.name) for page in PAGES for code in pattern.findall(page.read_text("utf-8"))]


@pytest.mark.parametrize("code", blocks("python torch"))
def test_the_code_runs(code, users_files, monkeypatch):
    monkeypatch.chdir(users_files)
    exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("code", blocks("python torchrun"))
def test_the_code_trains_on_two_ranks(code, users_files, tmp_path):
    shutil.copytree(users_files, tmp_path, dirs_exist_ok=True)
    (tmp_path / "train.py").write_text(code, encoding="utf-8")
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d"]
    launch += ["--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1", "train.py"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run(launch, cwd=tmp_path, env=environment, timeout=300, check=True)
    assert (tmp_path / "checkpoint.pt").exists()
