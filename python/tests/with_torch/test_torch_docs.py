"""Runs the manual's Python that needs PyTorch."""

import re
import shutil

import pytest
import torch
from manual import PAGES, TUTORIAL, blocks, follow, on_two_ranks


def code_of(kind):
    return [pytest.param(code, id=page.name) for page in PAGES if page != TUTORIAL for _, code in blocks(page, kind)]


@pytest.mark.parametrize("code", code_of("python torch"))
def test_the_code_runs(code, users_files, monkeypatch):
    monkeypatch.chdir(users_files)
    exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("code", code_of("python torchrun"))
def test_the_code_trains_on_two_ranks(code, users_files, tmp_path):
    shutil.copytree(users_files, tmp_path, dirs_exist_ok=True)
    (tmp_path / "train.py").write_text(code, encoding="utf-8")
    on_two_ranks(tmp_path)
    assert len(list(tmp_path.glob("*.pt"))) == 1


def test_the_tutorial_leads_from_nothing_to_a_classifier_that_resumes(tmp_path):
    printed = "".join(follow(TUTORIAL, tmp_path, "sh", "python", "python torch"))
    accuracies = [int(percent) for percent in re.findall(r"validation accuracy (\d+)%", printed)]
    # There are four classes.
    assert accuracies[-1] >= 70

    ((_, code),) = blocks(TUTORIAL, "python torchrun")
    (tmp_path / "train.py").write_text(code, encoding="utf-8")
    before, after = (re.findall(r"epoch \d+, step \d+", on_two_ranks(tmp_path, steps)) for steps in ("10", "20"))
    assert before + after == [f"epoch {step // 8}, step {step + 1}" for step in range(20)]
    assert torch.load(tmp_path / "checkpoint.pt")["step"] == 20
