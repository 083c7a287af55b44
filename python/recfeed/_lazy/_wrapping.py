"""Puts wrappers in the place of a library's functions, and takes them away again."""

import functools
import importlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar

from ._fetch import current

# It takes the real function, and then that function's arguments. If it gives NotImplemented or raises, the real
# function is called, which then gives its own error. So a handler changes nothing before it can no longer fail.
Handler = Callable[..., Any]
HandlerT = TypeVar("HandlerT", bound=Handler)

_ABSENT = object()


class Unstoppable:
    """A handler's answer if it has drawn or changed something: a call whose result, or error, is the function's."""

    __slots__ = ("function", "arguments")

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments


class Swap(NamedTuple):
    """One name of a function: in a class, or in the dictionary of a module or of a registry."""

    owner: type | MutableMapping[Any, Any]
    name: Any
    original: object
    replacement: object

    def found(self) -> object:
        return (vars(self.owner) if isinstance(self.owner, type) else self.owner).get(self.name, _ABSENT)

    def put(self, value: object) -> None:
        if not isinstance(self.owner, type):
            self.owner[self.name] = value
        elif value is _ABSENT:
            delattr(self.owner, self.name)
        else:
            setattr(self.owner, self.name, value)


class ClosureNames(MutableMapping[str, Any]):
    """The variables that a function has from its surroundings."""

    def __init__(self, function: FunctionType) -> None:
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))

    def __getitem__(self, name: str) -> Any:
        return self._cells[name].cell_contents

    def __setitem__(self, name: str, value: Any) -> None:
        self._cells[name].cell_contents = value

    def __delitem__(self, name: str) -> None:
        del self._cells[name].cell_contents

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __len__(self) -> int:
        return len(self._cells)


def added_to(owner: type, name: str, value: object) -> Swap:
    """Hides an attribute that a class inherits."""
    return Swap(owner, name, _ABSENT, value)


class Library:
    """The wrappers for one library. They are all off while the program has replaced any function that they pass by."""

    def __init__(self, *passed_by: str) -> None:
        self.is_on = False
        self.why_off: str | None = None
        # Whether the names that `from library import function` has made are wrapped too.
        self.follows_imports = True
        # Further dictionaries in which the functions may stand.
        self.registries: Callable[[], Iterable[MutableMapping[Any, Any]]] = tuple
        self.further_swaps: Callable[[], Iterable[Swap]] = tuple
        self._handlers: dict[str, Handler | None] = dict.fromkeys(passed_by)
        self._swaps: list[Swap] = []
        # Those of them that change anything, and the same under the other names of their functions.
        self._changes: list[Swap] = []
        self._searched: set[str] = set()

    def wraps(self, *targets: str) -> Callable[[HandlerT], HandlerT]:
        """A target is `module:name` or `module:Class.name`."""

        def register(handler: HandlerT) -> HandlerT:
            self._handlers |= dict.fromkeys(targets, handler)
            return handler

        return register

    def wrapper(self, real: Callable[..., Any], handler: Handler) -> Callable[..., Any]:
        @functools.wraps(real)
        def wrapper(*arguments: Any, **options: Any) -> Any:
            if current.fetch is not None and self.is_on:
                try:
                    result = handler(real, *arguments, **options)
                except Exception:
                    result = NotImplemented
                if type(result) is Unstoppable:
                    return result.function(*result.arguments)
                if result is not NotImplemented:
                    return result
            return real(*arguments, **options)

        return wrapper

    def prepare(self) -> None:
        """Finds the functions, and the other names under which modules have imported them."""
        if not self._swaps:
            try:
                self._swaps = [*map(self._swap_for, self._handlers), *self.further_swaps()]
            except LookupError as error:
                self.why_off = str(error)
                return
            self.why_off = None
            self._changes = [swap for swap in self._swaps if swap.replacement is not swap.original]
            self._find_aliases(self.registries())
        modules = dict(sys.modules) if self.follows_imports else {}
        new = [name for name in modules if name not in self._searched or name == "__main__"]
        self._searched.update(new)
        others = (modules[name] for name in new if name.partition(".")[0] != "recfeed")
        self._find_aliases(names_in(module) for module in others if issubclass(type(module), ModuleType))

    def _swap_for(self, target: str) -> Swap:
        module_name, _, path = target.partition(":")
        class_name, _, name = path.rpartition(".")
        try:
            module = importlib.import_module(module_name)
            owner = getattr(module, class_name) if class_name else vars(module)
            original = (vars(owner) if class_name else owner)[name]
        except (ImportError, AttributeError, KeyError):
            raise LookupError(f"{module_name} has no {path}") from None
        real = original.__func__ if isinstance(original, staticmethod) else original
        if not _is_of_package(real, module_name):
            raise LookupError(f"the program has replaced {module_name}.{path}")
        handler = self._handlers[target]
        if handler is None:
            return Swap(owner, name, original, original)
        wrapper = self.wrapper(real, handler)
        return Swap(owner, name, original, wrapper if real is original else staticmethod(wrapper))

    def _find_aliases(self, namespaces: Iterable[MutableMapping[Any, Any]]) -> None:
        wrapped = {id(swap.original): swap for swap in self._changes}
        known = {(id(swap.owner), swap.name) for swap in self._changes}
        for namespace in namespaces:
            if not wrapped.keys().isdisjoint(map(id, list(namespace.values()))):
                for name, value in list(namespace.items()):
                    if id(value) in wrapped and (id(namespace), name) not in known:
                        self._changes.append(wrapped[id(value)]._replace(owner=namespace, name=name))

    def wrap(self) -> None:
        if not self._swaps:
            self.prepare()
        self.is_on = bool(self._swaps)
        for swap in self._swaps:
            if (found := swap.found()) is not swap.original and found is not swap.replacement:
                self.is_on = False
                self.why_off = f"the program has replaced {getattr(swap.original, '__qualname__', swap.name)}"
        if self.is_on:
            self.why_off = None
            for swap in self._changes:
                if swap.found() is swap.original:
                    swap.put(swap.replacement)

    def unwrap(self) -> None:
        for swap in self._changes:
            if swap.found() is swap.replacement:
                swap.put(swap.original)


def replace_everywhere(function: object, replacement: object) -> None:
    """For good, and under every name that a module has for it."""
    for module in list(sys.modules.values()):
        names = names_in(module) if issubclass(type(module), ModuleType) else {}
        if id(function) in map(id, list(names.values())):
            names.update({name: replacement for name, value in list(names.items()) if value is function})


def names_in(module: ModuleType) -> dict[str, Any]:
    """It asks the type, since a lazy module would load itself."""
    names: dict[str, Any] = ModuleType.__getattribute__(module, "__dict__")
    return names


def _is_of_package(function: object, module_name: str) -> bool:
    """It goes by the code's file, since `functools.wraps` copies all names."""
    if isinstance(function, property):
        function = function.fget
    if not isinstance(function, FunctionType):
        return isinstance(function, BuiltinFunctionType)
    package = module_name.partition(".")[0]
    # Albumentations' functions are decorated by a package of its own.
    packages = (package, "albucore") if package == "albumentations" else (package,)
    folders = tuple(os.path.dirname(sys.modules[name].__file__ or "") + os.sep for name in packages)
    return function.__code__.co_filename.startswith(folders)
