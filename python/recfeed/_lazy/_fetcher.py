"""Runs PyTorch's fetcher, and so the program's own data code, on lazy images."""

import dataclasses
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .. import _recfeed
from ._array import LIVING, LazyArray
from ._fetch import Fetch, Source, StandIn, current
from ._hazards import Hazards
from ._libraries import libraries
from ._memory import Outbox, PrivateMemory
from ._parcel import Packer
from ._permit import Permit
from ._replacing import replace_wherever_held, with_real_arrays
from ._tensor import is_lazy

# After so many batches in a row in which nothing was rendered, ever more batches are left to the real libraries.
_PATIENCE = 4
_LONGEST_PAUSE = 64

_DEEPEST_BATCH = 8


@dataclasses.dataclass(frozen=True)
class Settings:
    reduces: bool
    # Whether samples may wait from one fetch to the next, as in the buffer of a shuffle.
    is_stream: bool
    hazards: Hazards


class LazyFetcher:
    def __init__(self, fetcher: Any, memory: Outbox | PrivateMemory, settings: Settings) -> None:
        self._fetcher, self._settings, self._memory = fetcher, settings, memory
        self._packer = Packer(memory) if isinstance(memory, Outbox) else None
        self._store = _recfeed.CheckpointStore()
        self.permit = Permit(settings.hazards)
        self._misses = self._pause = 0
        self.latest_rendered = 0
        self._lingering: list[weakref.ref[StandIn]] = []
        self.on_replay: Callable[[], None] | None = None

    def __getattr__(self, name: str) -> Any:
        """Programs reach into PyTorch's fetcher, to change its `dataset` or `collate_fn`."""
        return getattr(vars(self)["_fetcher"], name)

    def fetch(self, index: Any) -> Any:
        try:
            if self._pause and self._packer is None:
                self._pause -= 1
                return self._fetcher.fetch(index)
            return self._fetch_lazily(index)
        except Exception as error:
            _name_the_file(error)
            raise

    def _fetch_lazily(self, index: Any) -> Any:
        is_recording, is_in_worker = not self._pause, self._packer is not None
        fetch = Fetch(
            self._memory, self._store, self._settings.reduces, is_recording, is_in_worker, self.permit, self.on_replay
        )
        outer = current.fetch
        try:
            if is_recording:
                libraries.wrap(self)
            current.fetch = fetch
            return self._delivered(self._fetcher.fetch(index), fetch)
        finally:
            try:
                self._settle(fetch)
            finally:
                current.fetch = outer
                # Nothing else runs in a worker.
                if not is_in_worker:
                    libraries.unwrap(self)
                self._count(fetch)

    def _delivered(self, batch: Any, fetch: Fetch) -> Any:
        has_stand_ins = bool(fetch.opened or fetch.rendered) or self._settings.is_stream
        if isinstance(self._memory, Outbox) and self._packer is not None:
            needs_parcel = self._memory.has_claims() or fetch.opened or fetch.rendered
            if needs_parcel or (has_stand_ins and any(True for _ in _stand_ins_in(batch, _DEEPEST_BATCH))):
                # A batch of floats may have been made from one of bytes.
                return self._packer.pack(batch, 4 * fetch.rendered_bytes)
        elif has_stand_ins:
            if LIVING:
                batch = with_real_arrays(batch, _DEEPEST_BATCH)
            for cell in [tensor._cell for tensor in _stand_ins_in(batch, _DEEPEST_BATCH)]:
                cell.was_rendered = True
                cell.settle()
        return batch

    def _settle(self, fetch: Fetch) -> None:
        """What the data set has kept becomes real, so that it is not computed again in each epoch."""
        if self._settings.is_stream:
            # The frames of a pipeline's generators still hold the latest sample.
            waiting, self._lingering = self._lingering, _references(fetch.rendered + fetch.replayed)
        else:
            waiting = _references(fetch.opened)
        for reference in waiting:
            if (stand_in := reference()) is not None:
                stand_in.settle()
        # In a worker the guards stay in place, so the stand-ins may.
        if fetch.kept_arrays and not fetch.is_in_worker:
            self.permit.refuse_arrays("arrays outlive their batch")
            replace_wherever_held(fetch.kept_arrays)
        fetch.kept_arrays.clear()

    def _count(self, fetch: Fetch) -> None:
        self.latest_rendered = len(fetch.rendered)
        if fetch.rendered or (fetch.opened and not fetch.replayed):
            self._misses = self._pause = 0
        elif self._pause:
            self._pause -= 1
        else:
            self._misses += 1
            self._pause = min(2 ** min(self._misses, 30) // 2**_PATIENCE, _LONGEST_PAUSE)


def _references(sources: list[Source]) -> "list[weakref.ref[StandIn]]":
    return [reference for source in dict.fromkeys(sources) for reference in source.stand_ins]


def _stand_ins_in(value: Any, depth: int) -> Iterator[Any]:
    if is_lazy(value) or type(value) is LazyArray:
        yield value
    elif depth > 0 and not isinstance(value, str | bytes | int | float | type):
        if isinstance(value, Mapping):
            value = list(value.values())
        elif not isinstance(value, list | tuple):
            value, depth = list(getattr(value, "__dict__", {}).values()), min(depth, 3)
        for item in value:
            yield from _stand_ins_in(item, depth - 1)


def _name_the_file(error: Exception) -> None:
    """Pillow's errors name none, but the calls that they came through know it."""
    trace, name = error.__traceback__, None
    while trace is not None:
        frame = trace.tb_frame
        if frame.f_globals.get("__package__") == "PIL":
            variables = frame.f_locals
            files = variables.get("fp"), getattr(variables.get("seek"), "__self__", None)
            names = getattr(variables.get("self"), "filename", None), *(getattr(file, "name", None) for file in files)
            name = next((one for one in names if one and isinstance(one, str | bytes)), name)
        trace = trace.tb_next
    if name is None or str(name) in str(error):
        return
    note = f"The file was {name!r}."
    if sys.version_info >= (3, 11):
        error.add_note(note)
    elif len(error.args) == 1:
        error.args = (f"{error.args[0]}. {note}",)
