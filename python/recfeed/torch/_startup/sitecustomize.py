"""`recfeed.torch.install` puts this folder first in PYTHONPATH, so Python runs this file when a child program starts.

It imports neither PyTorch nor recfeed until the program runs a loader, since the child may be any program.
"""

import functools
import importlib.machinery
import importlib.util
import os
import sys
from typing import Any

_LOADERS_MODULE = "torch.utils.data.dataloader"


def _install_at_first_loop(kind: Any) -> None:
    pytorchs_own = getattr(kind, "_get_iterator", None)
    if pytorchs_own is None or importlib.util.find_spec("recfeed") is None:
        return

    @functools.wraps(pytorchs_own)
    def get_iterator(loader: Any) -> Any:
        importlib.import_module("recfeed.torch").install()
        return kind._get_iterator(loader)

    kind._get_iterator = get_iterator


class _Finder:
    """Hears when PyTorch's loader is imported."""

    def find_spec(self, name: str, path: Any = None, _: Any = None) -> Any:
        if name != _LOADERS_MODULE:
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_install(module: Any) -> None:
                execute(module)
                _install_at_first_loop(module.DataLoader)

            spec.loader.exec_module = execute_and_install
        return spec


def _run_the_file_that_this_hides() -> None:
    others = [folder for folder in sys.path if os.path.abspath(folder) != os.path.dirname(os.path.abspath(__file__))]
    spec = importlib.machinery.PathFinder.find_spec(__name__, others)
    if spec is not None and spec.loader is not None:
        module = sys.modules[__name__] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, _Finder())
_run_the_file_that_this_hides()
