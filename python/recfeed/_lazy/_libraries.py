"""The libraries that lazy images know. Ours for each is imported only once the program has imported it."""

import importlib
import os
import re
import sys
import threading
from typing import NamedTuple

from ._guards import Guards
from ._wrapping import Library


class _Known(NamedTuple):
    # The module whose import shows that the program uses the library.
    module: str
    ours: str
    oldest: tuple[int, ...]
    newest: tuple[int, ...]
    # Whether no stand-in for an array may exist without our guards for it.
    takes_arrays: bool = False


TORCH = _Known("torch", "_tensor", (2, 4), (2, 16))
_TORCHVISION = _Known("torchvision.transforms", "_calls._torchvision", (0, 19), (0, 29))
_OPENCV = _Known("cv2", "_calls._opencv", (4, 10), (5,), takes_arrays=True)
_KNOWN = (
    TORCH,
    TORCH._replace(ours="_calls._torch_collating"),
    TORCH._replace(ours="_calls._torch_arrays", takes_arrays=True),
    _Known("numpy", "_calls._numpy", (1, 22), (2,), takes_arrays=True),
    _Known("PIL.Image", "_calls._pillow_arrays", (11, 0), (13,)),
    _TORCHVISION,
    _TORCHVISION._replace(ours="_calls._torchvision_draws"),
    _TORCHVISION._replace(ours="_calls._torchvision_kernels"),
    _TORCHVISION._replace(module="torchvision.io", ours="_calls._torchvision_reading"),
    _TORCHVISION._replace(module="torchvision.transforms.v2", ours="_calls._torchvision_v2"),
    _Known("timm.data.mixup", "_calls._timm", (1, 0), (1,)),
    _OPENCV,
    _OPENCV._replace(ours="_calls._opencv_reading", takes_arrays=False),
    _Known("albumentations", "_calls._albumentations", (2, 0), (2, 0)),
)


def unknown_version(known: _Known) -> str | None:
    """Says so, if the program has another version than those that the wrappers were written for."""
    name = known.module.partition(".")[0]
    text = str(getattr(sys.modules[name], "__version__", ""))
    version = tuple(map(int, re.findall(r"\d+", text)[:2]))
    if known.oldest <= version and version[: len(known.newest)] <= known.newest:
        return None
    oldest, newest = (".".join(map(str, bound)) for bound in (known.oldest, known.newest))
    return f"{name} {text} is not among the versions that recfeed knows, {oldest} to {newest}"


class _Libraries:
    """Wrappers are in place while any thread of the process is fetching."""

    def __init__(self) -> None:
        self._waiting = list(_KNOWN)
        self._loaded: list[Library] = []
        self._refused: list[str] = []
        self._why_unguarded: str | None = None
        self._users: set[object] = set()
        self._lock = threading.RLock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)

    def _renew_lock(self) -> None:
        self._lock = threading.RLock()

    def _load_new(self) -> None:
        for known in [known for known in self._waiting if known.module in sys.modules]:
            why_not = unknown_version(known)
            if why_not is None:
                try:
                    self._loaded.append(importlib.import_module(f"{__package__}.{known.ours}").LIBRARY)
                except (ImportError, AttributeError) as error:
                    why_not = f"{known.module} is not as recfeed knows it: {error}"
            self._refused += [why_not] if why_not else []
            if why_not and known.takes_arrays:
                self._why_unguarded = why_not
            self._waiting.remove(known)

    def prepare(self) -> None:
        """Does the slow part before workers are forked, so that they need not."""
        with self._lock:
            self._load_new()
            for library in self._loaded:
                library.prepare()

    def wrap(self, user: object) -> None:
        with self._lock:
            self._users.add(user)
            self._load_new()
            for library in self._loaded:
                library.wrap()

    def raise_guards(self) -> str | None:
        """From now on they come and go with the other wrappers. It tells why some cannot be put in place."""
        with self._lock:
            self._load_new()
            all_guards = [library for library in self._loaded if isinstance(library, Guards)]
            for guards in all_guards:
                guards.are_needed = True
                guards.prepare()
                guards.wrap()
            return self._why_unguarded or next((guards.why_off for guards in all_guards if guards.why_off), None)

    def unwrap(self, user: object) -> None:
        with self._lock:
            self._users.discard(user)
            if not self._users:
                for library in self._loaded:
                    library.unwrap()

    def obstacles(self) -> list[str]:
        """Why any library's calls are not recorded."""
        return list(dict.fromkeys(self._refused + [library.why_off for library in self._loaded if library.why_off]))


libraries = _Libraries()
