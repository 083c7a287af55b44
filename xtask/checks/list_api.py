"""Prints what is public in the installed package (`python`) or in its command (`command`), one item to a line."""

import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import recfeed
from recfeed._loader import Options

# The other special methods are generated, and differ from one Python to the next.
PROTOCOLS = {"init", "call", "iter", "next", "len", "getitem", "enter", "exit"}


class StandIn(ModuleType):
    """Enough of PyTorch or Ray to import what builds on it. Only our members are listed, so classes may be empty."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        path = f"{self.__name__}.{name}"
        return type(name, (), {}) if name.lstrip("_")[0].isupper() else sys.modules.setdefault(path, StandIn(path))


def signature(function: Any) -> str:
    """Without annotations, which print differently from one Python to the next."""
    found = inspect.signature(function)
    parameters = [parameter.replace(annotation=parameter.empty) for parameter in found.parameters.values()]
    return re.sub(r" at 0x\w+", "", str(found.replace(parameters=parameters, return_annotation=found.empty)))


def is_ours(item: Any) -> bool:
    return (getattr(item, "__module__", None) or "").partition(".")[0] == "recfeed"


def members(name: str, kind: type) -> Iterator[str]:
    yield " ".join([name, *getattr(kind, "__match_args__", ())])
    names = {member for owner in kind.__mro__ if is_ours(owner) for member in vars(owner)}
    for member in names:
        item = inspect.getattr_static(kind, member)
        is_function = inspect.isfunction(getattr(item, "__func__", item))
        if not member.startswith("_") or (is_function and member[2:-2] in PROTOCOLS):
            yield f"{name}.{member}{signature(getattr(kind, member)) if is_function else ''}"


def python() -> Iterator[str]:
    yield from (f"option {name}" for name in Options.__annotations__)
    for name in (
        "torch",
        "torch.utils",
        "torch.utils.data",
        "torch.utils.data.dataloader",
        "ray",
        "ray.data",
        "ray.data.block",
    ):
        sys.modules[name] = StandIn(name)
    names = [found.name for found in pkgutil.walk_packages(recfeed.__path__, "recfeed.") if "._" not in found.name]
    for module in [recfeed, *map(importlib.import_module, names)]:
        exported = vars(module).get("__all__", ())
        for name, item in vars(module).items():
            if name.startswith("_") or not (name in exported or getattr(item, "__module__", "") == module.__name__):
                continue
            path = f"{module.__name__}.{name}"
            if inspect.isclass(item):
                yield from members(path, item)
            else:
                yield path + (signature(item) if inspect.isfunction(item) else "")


def command() -> Iterator[str]:
    def usage(*words: str) -> str:
        return subprocess.check_output([sys.executable, "-m", "recfeed", *words, "-h"], text=True)

    for name in re.findall(r"^  (\w+)  ", usage(), re.MULTILINE):
        if name != "help":
            pattern = r"^ {2,6}((?:-\w, )?--[\w-]+(?: \[?<\S+)?|[<\[]\S+)"
            yield from (f"recfeed {name} {argument}" for argument in re.findall(pattern, usage(name), re.MULTILINE))


print(*sorted(set({"python": python, "command": command}[sys.argv[1]]())), sep="\n")
