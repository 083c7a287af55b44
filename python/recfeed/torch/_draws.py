"""The program's random generators, and streams of the loader's own that stand in for them at times."""

import contextlib
import random
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from .._recfeed import Error
from .._workers._generators import seed_globals, snapshot_of_globals


def states(generators: list[Any]) -> list[Any]:
    return [generator.get_state() for generator in generators]


def restore(generators: list[Any], saved: list[Any]) -> None:
    if len(generators) != len(saved):
        raise Error("the state is of a loader that was given other generators")
    for generator, state in zip(generators, saved, strict=True):
        generator.set_state(state.cpu())


def digest(state: Any) -> int:
    return zlib.crc32(state.cpu().numpy())


def digest_of_globals(includes_others: bool) -> int:
    """Of PyTorch's generator, and if asked of Python's and NumPy's too."""
    found = digest(torch.get_rng_state())
    if includes_others:
        found = zlib.crc32(np.array(random.getstate()[1], np.uint32).data, found)
        for part in np.random.get_state(legacy=False)["state"].values():
            found = zlib.crc32(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode(), found)
    return found


def stream_from(seed: int) -> Any:
    return torch.Generator().manual_seed(seed).get_state()


@contextlib.contextmanager
def drawing_from(stream: Any) -> Iterator[None]:
    """PyTorch's global generator has this state within the block, and then its own again."""
    programs = torch.get_rng_state()
    try:
        torch.set_rng_state(stream)
        yield
    finally:
        torch.set_rng_state(programs)


class FetcherWithOwnDraws:
    """Without workers, samples draw from the program's generators. This gives them streams apart, as a worker has."""

    def __init__(self, fetcher: Any, seed: int) -> None:
        self._fetcher = fetcher
        restore_programs = snapshot_of_globals()
        try:
            seed_globals(seed)
            self._restore_own = snapshot_of_globals()
        finally:
            restore_programs()

    def fetch(self, index: Any) -> Any:
        restore_programs = snapshot_of_globals()
        try:
            self._restore_own()
            return self._fetcher.fetch(index)
        finally:
            self._restore_own = snapshot_of_globals()
            restore_programs()
