"""Each of Albumentations' objects has generators, and every worker of every epoch would get a copy of them."""

import sys
from typing import Any

from .._workers._generators import OwnGenerators

_CLASSES = {
    "albumentations.core.transforms_interface": "BasicTransform",
    "albumentations.core.composition": "BaseCompose",
}


class _SeededAtFirstUse:
    """A generator that is seeded from its own next draw and the worker's seed, unless the worker has set it."""

    def __init__(self, name: str, seed: int) -> None:
        self._name, self._seed = name, seed
        self._mark = f"_{name}_is_of_worker"

    def __get__(self, owner: Any, _: type | None = None) -> Any:
        if owner is None:
            return self
        attributes = vars(owner)
        if self._name not in attributes:
            raise AttributeError(self._name)
        generator = attributes[self._name]
        if attributes.get(self._mark) != self._seed:
            attributes[self._mark] = self._seed
            OwnGenerators([generator]).seed(self._seed)
        return generator

    def __set__(self, owner: Any, generator: Any) -> None:
        vars(owner).update({self._name: generator, self._mark: self._seed})


def draw_anew(seed: int) -> None:
    for module, class_name in _CLASSES.items():
        kind = getattr(sys.modules.get(module), class_name, None)
        for name in ("py_random", "random_generator"):
            # A version that makes them properties sees to its workers itself.
            if kind is not None and not hasattr(kind, name):
                setattr(kind, name, _SeededAtFirstUse(name, seed))
