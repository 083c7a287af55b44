"""Runs the manual's Python that needs PyTorch."""

import re
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[3] / "docs").glob("*.md"))
BLOCKS = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"^```python torch\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
]


@pytest.mark.parametrize("code", BLOCKS)
def test_the_code_runs(code, users_files, monkeypatch):
    monkeypatch.chdir(users_files)
    exec(code, {"__name__": "__main__"})
