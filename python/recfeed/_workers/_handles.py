"""Files and connections that a data set opens on first use.

A look at one sample opens them in the caller's process, and they cannot be pickled. Workers get the data set with
those places as they were before, and open their own.
"""

import copy
import functools
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType
from typing import Any

from ._assignments import assigned_names, filled_names, functions_among, mentioned_names

Namespace = dict[str, Any]

_READERS = ("__getitem__", "__len__", "__call__", "__getattr__", "__iter__", "__enter__")
_ABSENT = object()
_IN_USE = object()
# A list of `None`s, with a place for each shard's handle, is no longer than this.
_MOST_PLACES = 1 << 16


def _is_blank(value: object) -> bool:
    if isinstance(value, (list, dict)):
        places = value.values() if isinstance(value, dict) else value
        return len(value) <= _MOST_PLACES and all(place is None for place in places)
    return value is None or (type(value) in (bool, int) and not value)


def _owner(value: object) -> object:
    """The instances of a class open the same things, so one stands for all."""
    return value if isinstance(value, (type, FunctionType)) else type(value)


def _with_namespaces(state: Any, change: Callable[[Namespace], Namespace]) -> Any:
    """A pickled state has attributes, perhaps beside slots. A script's function has the globals that it uses."""
    if type(state) is tuple and len(state) == 2:
        return tuple(_with_namespaces(part, change) for part in state)
    if type(state) is not dict:
        return state
    return state | {"__globals__": change(state["__globals__"])} if "__globals__" in state else change(state)


class Unopened:
    """The blank places of a data set's objects, from when it could be pickled whole."""

    def __init__(self) -> None:
        self._places: dict[object, Namespace] = {}
        self._set_in: dict[object, set[str]] = {}

    def knows(self, value: object) -> bool:
        return _owner(value) in self._places

    def note(self, value: object, state: Any) -> None:
        places = self._places.setdefault(_owner(value), {})

        def note(namespace: Namespace) -> Namespace:
            places.update({name: copy.copy(held) if _is_blank(held) else _IN_USE for name, held in namespace.items()})
            return namespace

        _with_namespaces(state, note)

    def state_of(self, value: object, state: Any, can_be_pickled: Callable[[object], bool]) -> Any:
        """The state without what reading has opened, and without the flags that say so."""
        places = self._places[_owner(value)]
        if _owner(value) not in self._set_in:
            self._set_in[_owner(value)] = self._set_by_reading(places)
        set_by_reading = self._set_in[_owner(value)]

        def closed(namespace: Namespace) -> Namespace:
            were_blank = {name for name in namespace if places.get(name, _ABSENT) is not _IN_USE}
            opened = {name for name in were_blank & set_by_reading if not can_be_pickled(namespace[name])}
            if not opened:
                return namespace
            together = (assigned for assigned, filled in self._reading_code if opened & (assigned | filled))
            blanks = {name: places.get(name, _ABSENT) for name in opened.union(*together) & were_blank}
            return {name: held for name, held in (namespace | blanks).items() if held is not _ABSENT}

        return _with_namespaces(state, closed)

    def _set_by_reading(self, places: Namespace) -> set[str]:
        """A handle that the script has put there is a change, which no worker would make for itself."""
        containers = {name for name, blank in places.items() if isinstance(blank, (list, dict))}
        return set().union(*(assigned | (filled & containers) for assigned, filled in self._reading_code))

    @functools.cached_property
    def _reading_code(self) -> list[tuple[set[str], set[str]]]:
        """The names that are assigned and filled by each function that reading a sample may call."""
        waiting = [*self._methods(_READERS), *(owner for owner in self._places if self._is_plain_function(owner))]
        seen: set[object] = set()
        found = []
        while waiting:
            if (code := waiting.pop()) in seen:
                continue
            seen.add(code)
            if isinstance(code, functools.cached_property):
                found.append(({str(code.attrname)}, set[str]()))
            for function in functions_among([code]):
                mentioned = mentioned_names(function)
                found.append((assigned_names(function), filled_names(function)))
                neighbours = functions_among(function.__globals__.get(name) for name in mentioned)
                waiting += [one for one in neighbours if one.__globals__ is function.__globals__]
                waiting += self._methods(mentioned - {"__init__"})
        return found

    def _methods(self, names: Iterable[str]) -> Iterator[object]:
        classes = {base for owner in self._places if isinstance(owner, type) for base in owner.__mro__}
        members = (vars(base).get(name) for name in names for base in classes)
        return (member for member in members if any(functions_among([member])))

    def _is_plain_function(self, owner: object) -> bool:
        """As a lambda that the data set holds. Methods count only if they are called."""
        if not isinstance(owner, FunctionType):
            return False
        *outer, _ = owner.__qualname__.split(".")
        return not outer or outer[-1] == "<locals>" or owner.__name__ == "<lambda>"
