"""Several sources as one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _arguments as takes
from .. import _recfeed
from ._items import Items
from ._opening import open_source, paths_or_items
from ._places import Places

_SETS = takes.Kind("a list of sources", takes.items_of)
_WEIGHTS = takes.list_of(takes.NUMBER, "a list of numbers").or_none()


@dataclass(frozen=True)
class Blend:
    """Several sources of any kinds as the one source of an `ImageLoader`.

    Without `weights`, an epoch has each image once. With them it is as long, and each set has exactly its share: a
    small set repeats, and a large one goes on in the next epoch. `batch.extras["set"]` tells the set of each row.
    """

    sources: Sequence[Any]
    weights: Sequence[float] | None = None


class BlendedSets:
    """It follows the lengths of sequences and tables as their own `Items` do."""

    def __init__(
        self, blend: Blend, places: Places, image_column: Any, label_column: Any, is_thread_safe: bool
    ) -> None:
        self.weights = _WEIGHTS.take("weights", blend.weights)
        if self.weights == []:
            raise ValueError("weights is empty; give one for each set, or None for their union")
        self.white: int | None = None
        self._sets: list[Items | _recfeed.Source] = []
        sources = blend.sources if isinstance(blend.sources, (list, tuple)) else _SETS.take("sources", blend.sources)
        for source in sources:
            if isinstance(source, Blend):
                raise TypeError("a Blend cannot hold another; list all sets in one")
            given = paths_or_items(source, places.root, image_column, label_column, is_thread_safe, is_in_blend=True)
            self._sets.append(given if isinstance(given, Items) else open_source(given, places, is_in_blend=True))
        self.length = self.current_length()

    def current_length(self) -> int:
        return sum(one.current_length() if isinstance(one, Items) else len(one) for one in self._sets)

    def refresh(self) -> None:
        for one in self._sets:
            if isinstance(one, Items):
                one.refresh()
        self.length = self.current_length()

    def open(self, lend: Callable[[Any], Any]) -> _recfeed.Source:
        for one in self._sets:
            if isinstance(one, Items):
                one.white = self.white
        return _recfeed.Source.blend(
            [_recfeed.Source.of_items(lend(one)) if isinstance(one, Items) else one for one in self._sets]
        )
