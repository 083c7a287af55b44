"""The making of one batch, which is the only time at which anything is recorded."""

import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .. import _recfeed

Array = NDArray[Any]

# The first call takes nothing, and each of the others the result of the one before.
Trail = tuple[Callable[..., Any], ...]

# A smaller photo is never decoded at a reduced scale.
_PIXELS_OF_LARGE_PHOTO = 1 << 20


class Memory(Protocol):
    def take(self, size: int) -> Array | None:
        """So many recycled bytes, or None where fresh ones should do."""


class Permit(Protocol):
    """Which stand-ins the program's code can be given."""

    tensors: bool

    def arrays(self) -> bool: ...

    def refuse_arrays(self, why: str) -> None: ...


class StandIn(Protocol):
    def settle(self) -> None:
        """Becomes real, since it has outlived its batch."""


class Source:
    """One JPEG, and the stand-ins that come from it."""

    __slots__ = ("jpeg", "reduces", "stand_ins", "cells")

    def __init__(self, jpeg: _recfeed.Jpeg, reduces: bool) -> None:
        self.jpeg = jpeg
        self.reduces = reduces
        self.stand_ins: list[weakref.ref[StandIn]] = []
        # Those that may be rendered.
        self.cells: list[weakref.ref[Any]] = []


@dataclass(slots=True)
class Fetch:
    memory: Memory
    store: _recfeed.CheckpointStore
    reduces: bool
    is_recording: bool
    is_in_worker: bool
    permit: Permit
    # Is called whenever the real library must compute pixels.
    on_replay: Callable[[], None] | None = None
    # Whether Pillow's own code is running on stand-ins, which it may then see.
    shows_records: bool = False
    # Whether pixels that are needed now may be rendered natively, as they may between Albumentations' transforms.
    renders_on_demand: bool = False
    # The stand-ins for arrays that are still held after the batch.
    kept_arrays: list[Any] = field(default_factory=list)
    # The latest image whose file was looked at in vain, so that it is not read again.
    refused: "weakref.ref[Any] | None" = None
    opened: list[Source] = field(default_factory=list)
    rendered: list[Source] = field(default_factory=list)
    replayed: list[Source] = field(default_factory=list)
    rendered_bytes: int = 0

    def open(self, data: bytes) -> Source | None:
        """None unless the bytes are a flawless JPEG."""
        jpeg = self.store.survey(data)
        if jpeg is None:
            return None
        width, height, _ = jpeg.shape()
        source = Source(jpeg, self.reduces and width * height >= _PIXELS_OF_LARGE_PHOTO)
        self.opened.append(source)
        return source

    def empty(self, shape: tuple[int, ...], dtype: "np.dtype[Any]") -> Array:
        """Room for a batch."""
        size = dtype.itemsize
        for side in shape:
            size *= side
        memory = self.memory.take(size)
        return np.empty(shape, dtype) if memory is None else memory.view(dtype).reshape(shape)


class _Current(threading.local):
    fetch: Fetch | None = None


current = _Current()


def replay(source: Source, trail: Trail) -> Any:
    """What the real libraries make of it."""
    fetch, current.fetch = current.fetch, None
    try:
        if fetch is not None:
            fetch.replayed.append(source)
            if fetch.on_replay is not None:
                fetch.on_replay()
        value = trail[0]()
        for step in trail[1:]:
            value = step(value)
        return value
    finally:
        current.fetch = fetch
