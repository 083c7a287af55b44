"""Makes every loader of PyTorch's class run on lazy images."""

import inspect
import os
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader

from ._support import is_switched_off, missing_name

_STARTUP = str(Path(__file__).parent / "_startup")
_pytorchs_own: Any = inspect.unwrap(getattr(DataLoader, "_get_iterator", iter))


def install() -> None:
    """Speeds up every PyTorch loader of this process, and of the Python programs that it starts, such as further ranks.

    They give what `recfeed.torch.DataLoader` gives, and have none of its added methods.
    """
    DataLoader._get_iterator = _get_iterator
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    if _STARTUP not in paths:
        os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP, *paths] if any(paths) else [_STARTUP])


def _get_iterator(loader: Any) -> Any:
    if is_switched_off() or missing_name():
        return _pytorchs_own(loader)
    from ._loops import new_loop

    return new_loop(loader)
