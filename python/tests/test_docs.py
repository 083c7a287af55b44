"""Follows each page of the manual: its Python, and its lines that call `recfeed`."""

import inspect
import re
import runpy
import shutil

import pytest
from manual import PAGES, ROOT, TUTORIAL, blocks, follow, has_plain_code

import recfeed

# The tutorial makes the files that the others open.
WITH_CODE = [page for page in PAGES if has_plain_code(page) and page != TUTORIAL]


@pytest.mark.parametrize("page", WITH_CODE, ids=lambda page: page.name)
def test_the_code_of_a_page_runs(page, users_files, tmp_path):
    if page.name != "README.md":
        shutil.copytree(users_files, tmp_path, dirs_exist_ok=True)
    assert follow(page, tmp_path, "sh", "python")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_rust_is_a_doctest_and_links_lead_somewhere(page):
    included = f'include_str!("../../{page.relative_to(ROOT).as_posix()}")'
    is_included = any(included in crate.read_text(encoding="utf-8") for crate in ROOT.glob("*/src/lib.rs"))
    assert is_included == bool(blocks(page, "rust", "rust,no_run"))
    for file, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_page_of_steps_is_that_of_the_classes():
    text = runpy.run_path(str(ROOT / "xtask/manual/steps_page.py"))["page"]()
    assert (ROOT / "docs/steps.md").read_text(encoding="utf-8") == text, "run `cargo xtask steps`"
    assert all(f"### {name}\n" in text for name in recfeed.transforms.__all__)


@pytest.mark.parametrize("module", [recfeed, recfeed.transforms], ids=lambda module: module.__name__)
def test_every_public_name_has_a_docstring_of_its_own(module):
    def lacks_one(name):
        text = getattr(module, name).__doc__
        # Those of data classes and named tuples are made from their fields.
        return not text or text.startswith(f"{name}(")

    assert [name for name in module.__all__ if lacks_one(name)] == []


def test_the_help_of_the_image_loader_names_every_argument():
    names = [*inspect.signature(recfeed.ImageLoader).parameters][:-1]
    assert [name for name in names if not re.search(rf"\b{name}\b", recfeed.ImageLoader.__doc__)] == []


def test_every_mxnet_parameter_is_in_the_table():
    names = re.findall(r"^ {8}(\w+): .* = ", (ROOT / "imageiter/src/mxnet/params.rs").read_text("utf-8"), re.MULTILINE)
    table = (ROOT / "docs/moving-from-mxnet.md").read_text(encoding="utf-8")
    assert len(names) > 80
    assert [name for name in names if f"`{name}`" not in table] == []
