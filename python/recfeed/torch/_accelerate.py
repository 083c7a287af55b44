"""Accelerate wraps a new loader of PyTorch's own class, which it builds from the attributes of the given one."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from .._lazy._wrapping import replace_everywhere

_REBUILDING = "prepare_data_loader", "skip_first_batches"


def keep_class_of(ours: type) -> None:
    """From now on, what Accelerate builds from a loader of this class has this class."""
    for name in _REBUILDING:
        rebuild = getattr(sys.modules.get("accelerate.data_loader"), name, None)
        if rebuild is not None and not hasattr(rebuild, "keeps_recfeed"):
            replace_everywhere(rebuild, _keeping(ours, rebuild))


def _keeping(ours: type, rebuild: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(rebuild)
    def rebuild_as_ours(dataloader: Any, *arguments: Any, **options: Any) -> Any:
        wrapper = rebuild(dataloader, *arguments, **options)
        inner = getattr(wrapper, "base_dataloader", wrapper)
        if isinstance(dataloader, ours) and type(inner) is torch.utils.data.DataLoader:
            # Ours adds behaviour, and nothing that an `__init__` would set.
            inner.__class__ = ours
            inner.reduce = getattr(dataloader, "reduce", True)
            if inner is not wrapper:
                # The wrapper answers `state_dict` from this copy, which it makes only of a loader that has a state.
                wrapper.dl_state_dict = inner.state_dict()
        return wrapper

    vars(rebuild_as_ours)["keeps_recfeed"] = True
    return rebuild_as_ours
