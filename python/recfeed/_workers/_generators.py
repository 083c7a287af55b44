"""Seeds the generators that a data set draws from: the global ones, and its own."""

import functools
import gc
import random
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

# Seeding takes some 15 µs a generator, so more than these are seeded once in each worker and not for each sample.
_MOST_SEEDED_PER_SAMPLE = 64

_MOST_SEARCHED = 100_000
_LONGEST_SEARCHED = 256


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def snapshot_of_globals() -> Callable[[], None]:
    """A function that puts them back as they are now."""
    torch = sys.modules.get("torch")
    python_state, numpy_state, torch_state = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()

    def restore() -> None:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        if torch:
            torch.set_rng_state(torch_state)

    return restore


def is_generator(value: object) -> bool:
    torch = sys.modules.get("torch")
    kinds = (np.random.Generator, np.random.BitGenerator, np.random.RandomState, random.Random)
    return issubclass(type(value), kinds) or (torch is not None and type(value) is torch.Generator)


def _holder_of_state(generator: object) -> object:
    return generator.bit_generator if isinstance(generator, np.random.Generator) else generator


def generators_in(*roots: object) -> list[object]:
    """Those that some objects hold, in attributes and in short containers."""
    found: list[object] = []
    seen: set[int] = set()
    waiting = list(roots)
    while waiting and len(seen) < _MOST_SEARCHED:
        value = waiting.pop()
        if id(value) in seen or isinstance(value, type | ModuleType | FunctionType):
            continue
        seen.add(id(value))
        if is_generator(value):
            found.append(_holder_of_state(value))
        elif not isinstance(value, list | tuple | dict | set) or len(value) <= _LONGEST_SEARCHED:
            waiting += gc.get_referents(value)
    return found


def snapshot_of(generators: list[Any]) -> Callable[[], None]:
    """As `snapshot_of_globals`."""
    restores = []
    for generator in generators:
        if isinstance(generator, np.random.BitGenerator):
            restores.append(functools.partial(setattr, generator, "state", generator.state))
        elif isinstance(generator, random.Random) and not isinstance(generator, random.SystemRandom):
            restores.append(functools.partial(generator.setstate, generator.getstate()))
        elif hasattr(generator, "get_state"):
            restores.append(functools.partial(generator.set_state, generator.get_state()))

    def restore() -> None:
        for one in restores:
            one()

    return restore


def _draw(generator: Any) -> int:
    if isinstance(generator, np.random.BitGenerator):
        return int(generator.random_raw())
    if isinstance(generator, np.random.RandomState):
        return int.from_bytes(generator.bytes(8), "little")
    if isinstance(generator, random.Random):
        return generator.getrandbits(64)
    return int(sys.modules["torch"].randint(2**62, (), generator=generator, device=generator.device))


def _seed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.BitGenerator):
        generator.state = type(generator)(seed).state
    elif isinstance(generator, np.random.RandomState):
        # A bit generator of another kind is in the list itself.
        if generator.get_state(legacy=False)["bit_generator"] == "MT19937":
            generator.seed(divmod(seed, 2**32))
    elif isinstance(generator, random.Random):
        generator.seed(seed)
    else:
        generator.manual_seed(seed)


class OwnGenerators:
    """Every worker gets a copy of a data set's generators, and would draw the same numbers from it."""

    def __init__(self, generators: list[object]) -> None:
        # Pickling meets the bit generator inside a `Generator` too, but only since NumPy 2.
        distinct = {id(holder): holder for holder in map(_holder_of_state, generators)}
        # A draw of its own keeps each apart from the others, and lets the seed that the user gave it count.
        self._salted = [(generator, _draw(generator)) for generator in distinct.values()]

    def seed(self, seed: int) -> None:
        for generator, salt in self._salted:
            _seed(generator, seed ^ salt)
        if len(self._salted) > _MOST_SEEDED_PER_SAMPLE:
            self._salted = []
