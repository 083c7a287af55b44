"""The worker's half."""

import functools
import importlib.abc
import importlib.machinery
import pickle
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any

from ..._recfeed import Error
from ._collecting import Parts
from ._plain import RECORDS, LimitedFile, PlainPickler, is_own_class

_ABSENT = object()


class _Setter:
    """Changes containers in place where it can, since a default argument or another object may hold them too."""

    def __init__(self) -> None:
        # The objects that have their values, by id. Another name for one of them may have been given another value.
        self._settled: dict[int, object] = {}
        self._pickles: dict[int, bytes] = {}

    def set_parts(self, target: Any, parts: Parts, place: str) -> None:
        for key, part in parts.items.items() if isinstance(target, dict) else ():
            old = dict.get(target, key, _ABSENT)
            if (new := self._updated(old, part, f"{place}[{key!r}]")) is not old:
                target[key] = new
        for name, part in parts.attributes.items() if hasattr(target, "__dict__") else ():
            old = vars(target).get(name, _ABSENT)
            if (new := self._updated(old, part, f"{place}.{name}")) is old:
                continue
            if isinstance(target, type):
                setattr(target, name, new)
            else:
                vars(target)[name] = new

    def _updated(self, old: Any, part: bytes | Parts, place: str) -> Any:
        if isinstance(part, Parts):
            new = part.kind() if part.kind and (old is None or old is _ABSENT) else old
            self.set_parts(new, part, place)
            return new
        if self._pickles.get(id(old)) == part or self._is_unchanged(old, part):
            return old
        new = _loaded(part, place)
        if id(old) in self._settled or type(old) is not type(new) or not _refill(old, new):
            return new
        self._settled[id(old)], self._pickles[id(old)] = old, part
        return old

    def _is_unchanged(self, value: object, pickled: bytes) -> bool:
        """If so, it is settled with all that it holds."""
        pickler = PlainPickler(file := LimitedFile())
        try:
            pickler.dump(value)
        except Exception:
            return False
        if file.getvalue() != pickled:
            return False
        self._settled |= {address: held for address, (_, held) in pickler.memo.copy().items()}
        return True


def _loaded(pickled: bytes, place: str) -> Any:
    try:
        return pickle.loads(pickled)
    except Exception as error:
        raise Error(f"{place} cannot be set in a worker process ({error!r}); threads share it as it is") from error


def _refill(old: Any, new: Any) -> bool:
    """Whether `old` could be made like `new`, which is of its class."""
    is_container = isinstance(old, (dict, list, set))
    is_record = isinstance(old, RECORDS) or (is_own_class(type(old)) and type(old).__base__ is object)
    if not (is_container or (is_record and hasattr(old, "__dict__"))):
        return False
    try:
        if is_container:
            old.clear()
            (old.extend if isinstance(old, list) else old.update)(new)
        if hasattr(old, "__dict__") and vars(old) is not old:
            vars(old).clear()
            vars(old).update(vars(new))
    except Exception:
        # It is frozen.
        return False
    return True


class _Importer(importlib.abc.MetaPathFinder):
    """Sets a module's values once it is imported, which may be within a sample, or never."""

    def __init__(self, values: dict[str, Parts]) -> None:
        self._values, self._setter = values, _Setter()
        self._running_imports = 0
        self._imported = [name for name in values if name in sys.modules]
        self._set_values()

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if name not in self._values:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        # Such a loader is made for its one module.
        if spec and isinstance(spec.loader, importlib.abc.FileLoader):
            vars(spec.loader)["exec_module"] = functools.partial(self._execute, spec.loader.exec_module)
        return spec

    def _execute(self, execute: Any, module: ModuleType) -> None:
        self._running_imports += 1
        try:
            execute(module)
        finally:
            self._running_imports -= 1
        self._imported.append(module.__name__)
        # As in a script, which sets values after its imports: what a module works out at import sees the defaults.
        if not self._running_imports:
            self._set_values()

    def _set_values(self) -> None:
        imported, self._imported = self._imported, []
        for name in imported:
            if name in sys.modules and name in self._values:
                self._setter.set_parts(sys.modules[name], self._values[name], name)


def set_in_worker(values: dict[str, Parts]) -> None:
    sys.meta_path.insert(0, _Importer(values))
