"""What a loader remembers from loop to loop, and the state in which that is saved."""

import contextlib
import dataclasses
from collections.abc import Mapping
from typing import Any

import torch

from .._lazy._memory import Inbox, PrivateMemory
from .._loading._ranks import running_ranks
from .._recfeed import Error
from . import _draws
from ._place import Place
from ._samplers import mixed, own_generators, rank_of, sampler_epoch, samplers

# Version 1 lacks the loader's stream.
_VERSION = 2


@dataclasses.dataclass
class Loaded:
    """What tells whether the program has seen to its generators itself, since it loaded a state."""

    # Those that it had when the state was saved and when it was loaded.
    seeds: tuple[int, ...]
    # That of its generators when the state was saved, until the next loop starts.
    digest: int | None


class History:
    def __init__(self) -> None:
        self.latest: Place | None = None
        self.resumed: Place | None = None
        # The states of the global generator and of the loader's own from which the latest loop started.
        self.start: list[Any] = []
        # A program that is started again draws what it drew at first. So after a state is loaded, orders and seeds are
        # drawn from this, which goes on from where the global generator stood when the state was saved.
        self.stream: Any = None
        self._loaded: Loaded | None = None
        self.trainers_epoch: int | None = None
        # It changes whenever a loop that has given no batch yet must start again.
        self.revision = 0
        self.inbox: Inbox | None = None
        self.memory = PrivateMemory()

    def __getstate__(self) -> dict[str, Any]:
        """A copy of a loader has run no loop."""
        return vars(History()) | {"resumed": _copy(self.resumed), "stream": self.stream, "_loaded": self._loaded}

    def place_of_new_loop(self, loader: Any) -> Place:
        """A loaded place stays until a loop hands out a batch, since frameworks call `iter` to probe."""
        self._leave_draws_to_program_that_minds_them(loader)
        resumed, epoch = _copy(self.resumed), sampler_epoch(loader)
        if resumed is None or resumed.sampler_epoch != epoch:
            resumed = None
        self.latest = resumed or Place(rank_of(loader), epoch, self.trainers_epoch)
        return self.latest

    def _leave_draws_to_program_that_minds_them(self, loader: Any) -> None:
        if self._loaded is not None and self.stream is not None:
            is_restored = self._loaded.digest == _draws.digest_of_globals(loader.num_workers == 0)
            if is_restored or torch.initial_seed() not in self._loaded.seeds:
                self.stream = None
            self._loaded.digest = None

    def enter_epoch(self, epoch: int) -> None:
        """A trainer tells it, before or after the loop has started."""
        if self.resumed is not None and self.resumed.trainers_epoch not in (None, epoch):
            self.leave_place()
        self.trainers_epoch = epoch
        if self.latest is not None and not self.latest.taken:
            self.latest.trainers_epoch = epoch

    def leave_place(self) -> None:
        self.resumed = None
        self.revision += 1

    def go_on_after(self, loader: Any, steps: int) -> None:
        """For a run that was resumed without the loader's state. It gives other draws than any earlier step had."""
        if self._loaded is None and not (self.latest and self.latest.taken):
            self._loaded = Loaded((torch.initial_seed(),), None)
            self.stream = _draws.stream_from(mixed(torch.initial_seed(), steps))
            for generator in own_generators(loader):
                generator.manual_seed(mixed(generator.initial_seed(), steps))
            self.revision += 1

    def save(self, loader: Any) -> dict[str, Any]:
        """Plain values and tensors, which `torch.load` takes with `weights_only`."""
        place = self.resumed or self.latest
        stream = torch.get_rng_state() if self.stream is None else self.stream
        generators = _draws.states(own_generators(loader))
        if place is not None and not place.taken and not place.has_ended and len(self.start) == 1 + len(generators):
            stream, *generators = self.start
        state = {
            "version": _VERSION,
            "taken": 0,
            "generators": generators,
            "stream": stream,
            "program_seed": torch.initial_seed(),
            "program_digest": _draws.digest_of_globals(loader.num_workers == 0) if self.stream is None else None,
        }
        # Lightning takes as many batches as `len` says, and never sees the end.
        if place is None or place.has_ended or place.taken in (0, _length(loader)):
            return state
        names = "taken", "rank", "sampler_epoch", "trainers_epoch", "origin"
        return state | {name: getattr(place, name) for name in names} | {"digest": place.digest()}

    def load(self, loader: Any, state: Mapping[str, Any]) -> None:
        """Sets the loader's generators and its sampler's epoch too."""
        if not isinstance(state, Mapping) or state.get("version") not in (1, _VERSION) or "taken" not in state:
            raise Error(f"the state is not one of version 1 or {_VERSION} from recfeed.torch.DataLoader.state_dict")
        place = None
        if state["taken"]:
            names = "rank", "sampler_epoch", "trainers_epoch", "taken", "origin", "digest"
            place = Place(*map(state.get, names))  # type: ignore[arg-type]
        if "generators" in state:
            _draws.restore(own_generators(loader), state["generators"])
        for sampler in samplers(loader):
            if place is not None and place.sampler_epoch is not None and hasattr(sampler, "set_epoch"):
                sampler.set_epoch(place.sampler_epoch)
        self._load_stream(loader, state)
        self.resumed, self.latest = place, None
        self.revision += 1

    def _load_stream(self, loader: Any, state: Mapping[str, Any]) -> None:
        seed = torch.initial_seed()
        saved_seed, digest = state.get("program_seed", seed), state.get("program_digest")
        stream = state["stream"].cpu() if "stream" in state else _draws.stream_from(mixed(seed, state.get("digest")))
        if seed != saved_seed and (running_ranks() or (0, 1))[1] > 1:
            # Ranks that have seeds of their own stay apart, although they load one state.
            stream = _draws.stream_from(mixed(seed, _draws.digest(stream)))
        is_restored = digest == _draws.digest_of_globals(loader.num_workers == 0)
        self.stream, self._loaded = None if is_restored else stream, Loaded((saved_seed, seed), digest)


def _copy(place: Place | None) -> Place | None:
    if place is None:
        return None
    return Place(place.rank, place.sampler_epoch, place.trainers_epoch, place.taken, place.origin, place.digest())


def _length(loader: Any) -> int | None:
    with contextlib.suppress(TypeError, NotImplementedError):
        return len(loader._index_sampler)
    return None


def history_of(loader: Any) -> History:
    if "_recfeed_history" not in vars(loader):
        vars(loader)["_recfeed_history"] = History()
    history: History = vars(loader)["_recfeed_history"]
    return history
