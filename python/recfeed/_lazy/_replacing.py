"""Puts real arrays in the place of their stand-ins, which cannot change their class as those of tensors do."""

import gc
from types import CellType, FrameType
from typing import Any

from ._array import LazyArray

# For tuples within tuples. Each round goes through all objects of the process.
_MOST_ROUNDS = 3


def with_real_arrays(batch: Any, depth: int) -> Any:
    """The batch, as far as it is lists, tuples and dictionaries."""
    kind = type(batch)
    if kind is LazyArray:
        batch._cell.fill(natively=True)
        return batch._view
    if depth == 0 or not isinstance(batch, list | tuple | dict):
        return batch
    places = list(batch) if isinstance(batch, dict) else range(len(batch))
    changes = {place: new for place in places if (new := with_real_arrays(batch[place], depth - 1)) is not batch[place]}
    if isinstance(batch, tuple):
        return _tuple_like(batch, [changes.get(place, batch[place]) for place in places]) if changes else batch
    for place, new in changes.items():
        batch[place] = new
    return batch


def replace_wherever_held(stand_ins: list[Any]) -> None:
    """One that is held in another way than these goes on working, behind the guards."""
    _replace(stand_ins, {id(array): array._filled() for array in stand_ins}, _MOST_ROUNDS)


def _replace(old: list[Any], replacements: dict[int, Any], rounds: int) -> None:
    holders = [holder for holder in gc.get_referrers(*old) if holder is not old]
    tuples = [holder for holder in holders if isinstance(holder, tuple)]
    while holders:
        _replace_in(holders.pop(), replacements)
    if tuples and rounds > 1:
        rebuilt = {id(one): _tuple_like(one, [replacements.get(id(item), item) for item in one]) for one in tuples}
        _replace(tuples, rebuilt, rounds - 1)


def _tuple_like(old: tuple[Any, ...], items: list[Any]) -> tuple[Any, ...]:
    return tuple.__new__(type(old), items)


def _replace_in(holder: Any, replacements: dict[int, Any]) -> None:
    if isinstance(holder, list):
        holder[:] = [replacements.get(id(item), item) for item in holder]
    elif isinstance(holder, CellType):
        holder.cell_contents = replacements[id(holder.cell_contents)]
    elif not isinstance(holder, FrameType | type | tuple):
        names = holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})
        names.update({name: replacements[id(item)] for name, item in names.items() if id(item) in replacements})
