"""Finds out whether our worker processes would mean the same as PyTorch's."""

import hashlib
import multiprocessing
import pickle
from dataclasses import dataclass, field
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from torch.utils.data import IterableDataset

from ._proof import NotNative, require, require_plain_batches

# Their code neither asks which worker runs it, nor needs the main script, which our workers do not run.
_KNOWN_PACKAGES = {"torch", "torchvision", "timm", "PIL", "numpy", "recfeed"}
_KNOWN_PACKAGES |= {"builtins", "collections", "copyreg", "functools", "pathlib"}


@dataclass(frozen=True)
class ProcessWork:
    dataset: Any = field(compare=False)
    digest: bytes
    processes: int
    timeout: float | None


class ProcessProof:
    def __init__(self, loader: Any) -> None:
        require(loader.num_workers, "num_workers is 0")
        require(_start_method(loader) != "fork", "forked workers see all of the program's state, and start at no cost")
        require(not isinstance(loader.dataset, IterableDataset), "an IterableDataset deals itself to the workers")
        require_plain_batches(loader)
        self.work = ProcessWork(loader.dataset, _digest(loader.dataset), loader.num_workers, loader.timeout or None)
        self.places = np.arange(len(loader.dataset))

    def finish(self, made: Any, places: list[int]) -> Any:
        return made


def _start_method(loader: Any) -> str:
    context = loader.multiprocessing_context or multiprocessing
    return context.get_start_method(allow_none=True) or multiprocessing.get_all_start_methods()[0]


class _PicklerOfKnownCode(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, (type, FunctionType)):
            package = str(value.__module__).partition(".")[0]
            require(package in _KNOWN_PACKAGES, f"{value.__qualname__} may ask which worker runs it")
        return NotImplemented


def _digest(dataset: Any) -> bytes:
    digest = hashlib.sha256()
    try:
        _PicklerOfKnownCode(SimpleNamespace(write=digest.update)).dump(dataset)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise NotNative(f"the data set cannot be pickled: {error}") from None
    return digest.digest()
