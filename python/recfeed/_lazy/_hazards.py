"""Looks for code that could tell a stand-in from the real thing. Such a program gets no stand-in of that kind."""

import dis
import functools
import gc
import importlib.machinery
import itertools
import mmap
import sys
from collections import deque
from collections.abc import Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ._wrapping import names_in

# Their C code is wrapped by us, or only gets arrays that their Python code has converted, or gets no images.
_KNOWN_PACKAGES = frozenset(
    """recfeed numpy torch torchvision torchaudio triton PIL cv2 albumentations albucore timm simsimd stringzilla scipy
    skimage sklearn pywt pandas pyarrow numexpr bottleneck h5py matplotlib contourpy shapely pycocotools tokenizers
    safetensors""".split()  # noqa: SIM905
)

_MAKERS_OF_GENERATORS = frozenset(("default_rng", "Generator", "RandomState"))
_SHUFFLES_OF_MODULES = frozenset(("random.shuffle", "np.random.shuffle", "numpy.random.shuffle"))

_MOST_OBJECTS = 5000
_MOST_ITEMS = 32
_PLAIN = frozenset((str, bytes, int, float, bool, type(None)))


class Hazards(NamedTuple):
    """For each kind of stand-in, why the program must not get it."""

    for_tensors: str | None = None
    for_arrays: str | None = None


def _is_known(module: object) -> bool:
    package = str(module).partition(".")[0]
    return package in _KNOWN_PACKAGES or package in sys.stdlib_module_names


def hazards_in(*roots: object) -> Hazards:
    """Those in some objects, and in the functions that they lead to."""
    for_tensors = for_arrays = shuffling = None
    has_numpy_generator = False
    for value, is_held in _reached_from(roots):
        if type(value) is CodeType:
            compared = _classes_compared_by_identity(value)
            why = f"{value.co_name} in {value.co_filename} checks a type with `is`, and not with `isinstance`"
            for_tensors = why if "Tensor" in compared else for_tensors
            for_arrays = why if "ndarray" in compared else for_arrays
            shuffling = value if _calls_shuffle_of_an_object(value) else shuffling
            has_numpy_generator |= not _MAKERS_OF_GENERATORS.isdisjoint(value.co_names)
        elif issubclass(type(value), np.random.Generator | np.random.RandomState):
            has_numpy_generator = True
        elif is_held and type(value) is BuiltinFunctionType and _takes_only_true_arrays(value):
            for_arrays = f"the program keeps the function {value.__name__} in an object, where it cannot be wrapped"
    if shuffling and has_numpy_generator:
        for_arrays = f"{shuffling.co_name} in {shuffling.co_filename} may shuffle an array with a generator of NumPy's"
    return Hazards(for_tensors, for_arrays)


def _calls_shuffle_of_an_object(code: CodeType) -> bool:
    """NumPy's generators would take a stand-in for a list, and their method cannot be wrapped as `np.random`'s is."""
    if "shuffle" not in code.co_names or code.co_name == "__init__":
        return False
    dotted_names: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            dotted_names[-1] += f".{instruction.argval}"
        else:
            dotted_names.append(str(instruction.argval))
    return any(name.endswith(".shuffle") and name not in _SHUFFLES_OF_MODULES for name in dotted_names)


def _takes_only_true_arrays(function: BuiltinFunctionType) -> bool:
    """OpenCV's functions name no module."""
    if function.__module__ == "torch":
        return function.__name__ in ("from_numpy", "asarray", "tensor", "as_tensor")
    owner = function.__self__
    return function.__module__ is None and (owner is None or type(owner).__module__.startswith("cv2"))


def _reached_from(roots: tuple[object, ...]) -> Iterator[tuple[object, bool]]:
    """The nearest objects first, each with whether it is held by anything but a module."""
    waiting = deque((root, True) for root in roots)
    seen: dict[tuple[int, bool], object] = {}
    while waiting and len(seen) < _MOST_OBJECTS:
        value, is_held = waiting.popleft()
        if type(value) not in _PLAIN and (id(value), is_held) not in seen:
            seen[id(value), is_held] = value
            yield value, is_held
            waiting += zip(_held_by(value), itertools.repeat(True))
            if type(value) is FunctionType and not _is_known(value.__globals__.get("__name__")):
                waiting += zip(_named_by(value), itertools.repeat(False))


def _held_by(value: Any) -> list[object]:
    kind = type(value)
    if kind is FunctionType:
        return [value.__defaults__, value.__kwdefaults__, value.__closure__]
    if issubclass(kind, type):
        own = [] if _is_known(value.__module__) else vars(value).values()
        return [*own, *value.__bases__]
    if issubclass(kind, ModuleType | BuiltinFunctionType):
        return []
    for container in list, tuple, set, deque:
        if issubclass(kind, container):
            return [kind, *itertools.islice(container.__iter__(value), _MOST_ITEMS)]
    if issubclass(kind, dict):
        return [kind, *itertools.islice(dict.values(value), 4 * _MOST_ITEMS)]
    return [kind, *gc.get_referents(value)]


def _named_by(function: FunctionType) -> list[object]:
    """Its code, and what that names among its globals and in the program's own modules."""
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if type(constant) is CodeType]
    names = {name for code in codes for name in code.co_names}
    named = [function.__globals__[name] for name in names & function.__globals__.keys()]
    for value in named:
        if issubclass(type(value), ModuleType) and not _is_known(names_in(value).get("__name__")):
            inner = [names_in(value)[name] for name in names & names_in(value).keys()]
            named += [one for one in inner if not any(one is known for known in named)]
    return [*codes, *named]


def _classes_compared_by_identity(code: CodeType) -> set[str]:
    """The names that stand right before an `is` or go into a variable, in code that calls `type`."""
    if "type" not in code.co_names or {"Tensor", "ndarray"}.isdisjoint(code.co_names):
        return set()
    pairs = itertools.pairwise(dis.get_instructions(code))
    return {
        str(before.argval) for before, instruction in pairs if instruction.opname.startswith(("IS_OP", "STORE_FAST"))
    }


def unknown_extension() -> str | None:
    """Says so, if the program has C code that may read arrays through NumPy's C interface."""
    suffixes = tuple(importlib.machinery.EXTENSION_SUFFIXES)
    for name, module in list(sys.modules.items()):
        if not _is_known(name) and issubclass(type(module), ModuleType):
            # Cython lists some modules a second time, without their package.
            if _is_known(getattr(names_in(module).get("__spec__"), "name", None)):
                continue
            path = names_in(module).get("__file__")
            if type(path) is str and path.endswith(suffixes) and _uses_numpy(path):
                return f"the extension {name} may take nothing but a true array"
    return None


@functools.cache
def _uses_numpy(path: str) -> bool:
    """All that do so look up NumPy's table of functions by its name."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(b"_ARRAY_API") >= 0
    except (OSError, ValueError):
        return True
