"""Accelerate's `prepare` wraps a loader of PyTorch's own class, built from the attributes of the given one."""

import inspect
import sys
import warnings
from contextvars import ContextVar
from typing import Any

import torch

_is_preparing = ContextVar("is_preparing", default=False)


def prepare(accelerator: Any, *objects: Any, **options: Any) -> Any:
    """As `accelerator.prepare(*objects, **options)`, and recfeed's loaders among them keep their speed."""
    from ._loader import DataLoader

    before = _is_preparing.set(True)
    try:
        prepared = accelerator.prepare(*objects, **options)
    finally:
        _is_preparing.reset(before)
    for given, wrapper in zip(objects, [prepared] if len(objects) == 1 else prepared, strict=True):
        if not isinstance(given, DataLoader) or wrapper is given:
            continue
        inner = getattr(wrapper, "base_dataloader", wrapper)
        if type(inner) is torch.utils.data.DataLoader:
            # Ours adds behaviour, and nothing that an `__init__` would set.
            inner.__class__ = DataLoader
            # The wrapper answers `state_dict` from this copy, which it first made of a loader that had no state.
            wrapper.dl_state_dict = inner.state_dict()
        elif _runs_natively(given):
            made = type(inner).__qualname__
            warnings.warn(f"recfeed: Accelerate has made a {made}, which does not load natively", stacklevel=2)
    return prepared


def _runs_natively(loader: Any) -> bool:
    return bool(loader.explain().startswith("It runs natively"))


def warn_if_it_is_replacing(loader: Any) -> None:
    """Accelerate tells a loader nothing, so the only sign is who reads the attributes."""
    if "accelerate" not in sys.modules or _is_preparing.get():
        return
    # Above this function is the loader's `__getattribute__`, and above that the reader.
    frame, depth, within = inspect.currentframe(), 1, []
    while frame and (depth < 3 or frame.f_globals.get("__name__", "").startswith("accelerate.")):
        within.append(frame.f_code.co_name)
        frame, depth = frame.f_back, depth + 1
    if "prepare_data_loader" in within:
        advice = "call recfeed.torch.prepare(accelerator, ...) in place of accelerator.prepare(...)"
    elif "skip_first_batches" in within:
        advice = "resume with the loader's state_dict and load_state_dict in place of skip_first_batches"
    else:
        return
    if _runs_natively(loader):
        message = f"recfeed: Accelerate replaces this loader by PyTorch's; to keep its speed, {advice}"
        warnings.warn(message, stacklevel=depth)
