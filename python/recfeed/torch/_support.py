"""Whether this PyTorch is one that the loader can work within."""

import functools
import inspect
import os

import torch
from torch.utils.data import dataloader

from .._lazy._libraries import TORCH, unknown_version

# For each of PyTorch's functions, the private names in it that the loader takes over or calls.
_NAMES_IN = {
    "DataLoader.__iter__": ["_get_iterator", "_reset"],
    "_BaseDataLoaderIter.__init__": ["_index_sampler", "_base_seed"],
    "_SingleProcessDataLoaderIter.__init__": ["_dataset_fetcher"],
    "_SingleProcessDataLoaderIter._next_data": ["_dataset_fetcher", "fetch"],
    "_MultiProcessingDataLoaderIter._shutdown_workers": [],
    "_DatasetKind.create_fetcher": [],
    "_utils.worker._worker_loop": [],
}
_FOR_STAND_INS = ["_C._swap_tensor_impl", "_C._nn._parse_to", "Tensor._make_subclass"]


def _found(owner: object, path: str) -> object:
    return functools.reduce(lambda found, name: getattr(found, name, None), path.split("."), owner)


def missing_name() -> str | None:
    """Without one of these, loops are PyTorch's own."""
    for path, names in _NAMES_IN.items():
        if not callable(function := _found(dataloader, path)):
            return f"PyTorch {torch.__version__} has no {path}"
        code = getattr(inspect.unwrap(function), "__code__", None)
        # A function that another library has replaced tells nothing.
        if code is not None and code.co_filename == dataloader.__file__:
            for name in set(names) - set(code.co_names):
                return f"{path} of PyTorch {torch.__version__} does not use {name}"
    return None


def is_switched_off() -> bool:
    return os.environ.get("RECFEED_LAZY", "").strip().lower() in ("0", "off", "false", "no")


def why_not_lazy() -> str | None:
    if is_switched_off():
        return "RECFEED_LAZY is 0"
    missing = (f"PyTorch {torch.__version__} has no {path}" for path in _FOR_STAND_INS if _found(torch, path) is None)
    return unknown_version(TORCH) or missing_name() or next(missing, None)
