"""No modules of the package import each other in a circle. Siblings are compared, each with all that is below it."""

import ast
import graphlib
from pathlib import Path

import recfeed

ROOT = Path(recfeed.__file__).parent


def imported_by(file):
    """The path of each module, or name in one, that a file imports from the package."""
    package = file.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = [*package[: len(package) - node.level + 1], *filter(None, (node.module or "").split("."))]
            yield from ((*base, name.name) for name in node.names)


def test_no_modules_import_each_other_in_a_circle():
    order = graphlib.TopologicalSorter()
    for file in ROOT.rglob("*.py"):
        user = file.relative_to(ROOT).with_suffix("").parts
        for used in imported_by(file):
            level = next(level for level, (ours, theirs) in enumerate(zip(user, used, strict=False)) if ours != theirs)
            order.add(user[: level + 1], used[: level + 1])
    assert {("_loading",), ("_sources",), ("_workers",), ("_translate",)} <= set(order.static_order())
