"""Follows each page of the manual: its Python, and its lines that call `recfeed`."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\S*\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith("recfeed ")]


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) or blocks(p, "python")], ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, users_files, tmp_path):
    shutil.copytree(users_files, tmp_path, dirs_exist_ok=True)
    for words in commands(page):
        subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, check=True, timeout=300)
    for code in blocks(page, "python"):
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, timeout=300)


@each_page
def test_rust_is_a_doctest_and_links_lead_somewhere(page):
    included = f'include_str!("../../{page.relative_to(ROOT).as_posix()}")'
    is_included = any(included in crate.read_text(encoding="utf-8") for crate in ROOT.glob("*/src/lib.rs"))
    assert is_included == bool(blocks(page, "rust"))
    links = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_mxnet_parameter_is_in_the_table():
    names = re.findall(r"^ {8}(\w+): .* = ", (ROOT / "imageiter/src/mxnet/params.rs").read_text("utf-8"), re.MULTILINE)
    table = (ROOT / "docs/moving-from-mxnet.md").read_text(encoding="utf-8")
    assert len(names) > 80
    assert [name for name in names if f"`{name}`" not in table] == []
