"""Accelerate's `prepare` wraps a loader of PyTorch's own class, which it builds from the attributes of the given one."""

import inspect
import sys
import warnings
from contextvars import ContextVar
from typing import Any

import torch

_is_preparing = ContextVar("is_preparing", default=False)


def prepare(accelerator: Any, loader: Any) -> Any:
    """As `accelerator.prepare(loader)`, and the result still loads natively."""
    from ._loader import DataLoader

    before = _is_preparing.set(True)
    try:
        prepared = accelerator.prepare(loader)
    finally:
        _is_preparing.reset(before)
    inner = getattr(prepared, "base_dataloader", None)
    if type(inner) is torch.utils.data.DataLoader:
        # Ours adds behaviour, and nothing that an `__init__` would set.
        inner.__class__ = DataLoader
    elif prepared is not loader:
        warnings.warn(f"recfeed: Accelerate has made a {type(inner).__qualname__}, which does not load natively", stacklevel=2)
    return prepared


def warn_if_it_is_replacing(loader: Any) -> None:
    """It tells a loader nothing, so the only sign is who reads the attributes."""
    if "accelerate" not in sys.modules or _is_preparing.get():
        return
    reader = inspect.currentframe()
    for _ in range(2):
        reader = reader and reader.f_back
    is_accelerate = reader and reader.f_globals.get("__name__") == "accelerate.data_loader"
    if is_accelerate and loader.explain().startswith("It runs natively"):
        advice = "call recfeed.torch.prepare(accelerator, loader) in place of accelerator.prepare(loader)"
        warnings.warn(f"recfeed: Accelerate replaces this loader by PyTorch's; to keep its speed, {advice}", stacklevel=3)
