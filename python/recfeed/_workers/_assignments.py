"""Which names a function assigns. It tells what belongs with a file or a connection that is opened on first use."""

import dis
import functools
from collections.abc import Iterable, Iterator, Set
from types import CodeType, FunctionType

_STORES = ("STORE_ATTR", "STORE_GLOBAL")


def functions_among(values: Iterable[object]) -> Iterator[FunctionType]:
    """Also those within methods, properties and decorators."""
    for value in values:
        if type(value) is FunctionType:
            yield value
            yield from functions_among([vars(value).get("__wrapped__")])
        elif type(value) in (classmethod, staticmethod, property, functools.cached_property):
            yield from functions_among(getattr(value, name, None) for name in ("__func__", "fget", "func"))


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _instructions(function: FunctionType) -> list[dis.Instruction]:
    return [step for code in _with_inner(function.__code__) for step in dis.get_instructions(code)]


def mentioned_names(function: FunctionType) -> set[str]:
    return {name for code in _with_inner(function.__code__) for name in code.co_names}


def assigned_names(function: FunctionType) -> set[str]:
    """Attributes and globals. Where it sets attributes by their names, any of its strings may be one."""
    steps = _instructions(function)
    names = {step.argval for step in steps if step.opname in _STORES}
    if {"setattr", "__setattr__", "__dict__", "vars"} & mentioned_names(function):
        names |= {step.argval for step in steps if step.opname == "LOAD_CONST" and isinstance(step.argval, str)}
    return names


def filled_names(function: FunctionType) -> set[str]:
    """Those that may be containers into which it puts something."""
    mentioned = mentioned_names(function)
    stores_item = any(step.opname == "STORE_SUBSCR" for step in _instructions(function))
    return mentioned if stores_item or mentioned & {"append", "extend", "setdefault", "update"} else set()


def names_tested_before(function: FunctionType, names: Set[str]) -> set[str]:
    """Those that it reads for a condition, before it assigns or calls one of `names`."""
    read: set[str] = set()
    tested: set[str] = set()
    found: set[str] = set()
    for step in _instructions(function):
        if "JUMP" in step.opname and "IF" in step.opname:
            tested |= read
        elif isinstance(step.argval, str) and step.opname.startswith(("LOAD", "STORE")):
            found |= tested if step.argval in names else set()
            read |= {step.argval} if step.opname.startswith("LOAD") else set()
    return found
