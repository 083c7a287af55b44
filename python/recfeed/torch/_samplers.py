"""What a loader's samplers tell of its epoch, its rank and its generators."""

import hashlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import torch
from torch.utils.data import IterableDataset, Subset, SubsetRandomSampler

from .._loading._ranks import running_ranks


def samplers(owner: Any) -> Iterator[Any]:
    """Those of a loader, and those within them."""
    for name in ("batch_sampler", "sampler"):
        if (sampler := getattr(owner, name, None)) is not None:
            yield sampler
            yield from samplers(sampler)


def _first(loader: Any, *names: str) -> int | None:
    values = (getattr(sampler, name, None) for name in names for sampler in samplers(loader))
    return next((value for value in values if isinstance(value, int)), None)


def sampler_epoch(loader: Any) -> int | None:
    return _first(loader, "epoch")


def epochs(loader: Any) -> list[int]:
    """All that `set_epoch` may have set."""
    owners = [owner for owner in (loader.dataset, *samplers(loader)) if hasattr(type(owner), "set_epoch")]
    values = (getattr(owner, name, None) for owner in owners for name in ("epoch", "_epoch"))
    return [value for value in values if isinstance(value, int)]


def rank_of(loader: Any) -> int:
    """The sampler's word comes first, since ranks that each hold a part of one model need the same batches."""
    if (rank := _first(loader, "rank", "process_index")) is not None:
        return max(rank, 0)
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return int(torch.distributed.get_rank()) if is_distributed else 0


def seed_offset(loader: Any) -> int:
    """It differs between ranks that read different samples, and is 0 where nothing shows that they do.

    The workers of an `IterableDataset` keep their seeds, since its ranks may need one shuffle to split it by.
    """
    if isinstance(loader.dataset, IterableDataset):
        return 0
    if (rank := _first(loader, "rank", "process_index")) is not None:
        return max(rank, 0) << 16
    _, count = running_ranks() or (0, 1)
    for indices, whole in _chosen_samples(loader) if count > 1 else ():
        if abs(len(indices) * count - whole) <= count * count:
            return mixed(*map(repr, islice(indices, 16)))
    return 0


def _chosen_samples(loader: Any) -> Iterator[tuple[Any, int]]:
    """The lists by which a program may have split its data by hand, each with the length of the whole."""
    dataset = loader.dataset
    if isinstance(dataset, Subset) and hasattr(dataset.dataset, "__len__"):
        yield dataset.indices, len(dataset.dataset)
    for sampler in samplers(loader) if hasattr(dataset, "__len__") else ():
        if isinstance(sampler, list | range | SubsetRandomSampler):
            yield getattr(sampler, "indices", sampler), len(dataset)


def can_resume(loader: Any) -> bool:
    is_in_order = getattr(loader, "in_order", True) or loader.num_workers == 0
    return is_in_order and not isinstance(loader.dataset, IterableDataset)


def own_generators(loader: Any) -> list[Any]:
    # Accelerate's seedable sampler makes a generator when it is first read, and seeds it anew for each epoch.
    owners = (owner for owner in (loader, *samplers(loader)) if type(owner).__name__ != "SeedableRandomSampler")
    generators = (getattr(owner, "generator", None) for owner in owners)
    return list(dict.fromkeys(generator for generator in generators if isinstance(generator, torch.Generator)))


def mixed(*values: object) -> int:
    """A seed that depends on all of some plain values."""
    return int.from_bytes(hashlib.sha256(repr(values).encode()).digest()[:7], "little")
