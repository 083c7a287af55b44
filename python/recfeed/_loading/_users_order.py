"""A sampler or batch sampler of the user's own."""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Mapping, Sized
from numbers import Integral
from operator import index as as_index
from typing import Any, NamedTuple

from .._arguments import ArgumentError
from .._workers import _generators
from . import _sampler_state
from ._ranks import running_ranks

# The engine keeps the orders of this many epochs, and does not ask for those again.
_KEPT_BY_ENGINE = 3
_DIGESTED_AT_ONCE = 1 << 12


class UsersOrder(NamedTuple):
    """`of_epoch` gives an epoch's indices, of which there are `length`; or with no length, its batches."""

    of_epoch: Callable[[int], list[Any]]
    length: int | None


def _digest(order: list[Any]) -> str:
    digest = hashlib.sha256()
    for start in range(0, len(order), _DIGESTED_AT_ONCE):
        digest.update(repr(order[start : start + _DIGESTED_AT_ONCE]).encode())
    return digest.hexdigest()[:16]


def _epoch_resumed_in(state: Mapping[str, Any]) -> int | None:
    """The epoch of which some samples are taken and some are not. A cursor below 0 counts those that roll over."""
    epoch, cursor = state.get("epoch"), state.get("cursor")
    if not isinstance(epoch, int) or not isinstance(cursor, int) or cursor == 0:
        return None
    return epoch if cursor > 0 else epoch - 1


def _has_state(sampler: Any) -> bool:
    return all(callable(getattr(sampler, name, None)) for name in ("state_dict", "load_state_dict"))


def _unsplit_error(ranks: int) -> ValueError:
    return ValueError(
        f"{ranks} ranks are running, and the sampler shuffles but has no rank, so each of them would train on all of "
        "its samples; give a DistributedSampler, distributed=True with shuffle=True or a batch_sampler, or "
        "distributed=False if this is meant"
    )


class UsersSampler:
    """Reads each epoch whole, and remembers enough of it to tell whether a resumed one is the same."""

    def __init__(self, sampler: Any, batch_sampler: Any, is_dealt: bool, seed: int) -> None:
        """`is_dealt` means that all ranks read the same order, and the engine gives each its share."""
        if sampler is not None and not isinstance(sampler, Sized):
            raise ArgumentError(f"sampler is {sampler!r}, but must be an iterable of indices that has a length")
        self._gives_batches, self._is_dealt, self._seed = sampler is None, is_dealt, seed
        own = batch_sampler if sampler is None else sampler
        self._source: Any = own
        if not hasattr(own, "__iter__") and not hasattr(own, "__getitem__"):
            raise ArgumentError(f"batch_sampler is {own!r}, but must be an iterable of lists of indices")
        # PyTorch's BatchSampler leaves epochs and ranks to the sampler within it.
        inner = getattr(batch_sampler, "sampler", None)
        self._layers = [own] if inner is None else [own, inner]
        self._stateful: Any = next(filter(_has_state, self._layers), None)
        self.rank = self._number("rank")
        self._marks: dict[int, dict[str, int | str]] = {}
        self._read_early: dict[int, tuple[list[Any], dict[str, int | str]]] = {}
        # The ranks and the samples, if several ranks run and nobody has said whether they share the samples.
        self._unsplit: tuple[int, int] | None = None
        self._must_agree = is_dealt and (running_ranks() or (0, 1))[1] > 1
        if is_dealt and self.rank is not None:
            raise ValueError(
                "the batch_sampler has a rank and gives its own share, which distributed would split again"
            )

    def _number(self, name: str) -> int | None:
        values = (getattr(layer, name, None) for layer in self._layers)
        return next((int(value) for value in values if isinstance(value, Integral) and int(value) >= 0), None)

    @property
    def is_sequential(self) -> bool:
        return self.rank is None and type(self._layers[-1]).__name__ == "SequentialSampler"

    def refuse_unsplit_shuffles(self, ranks: int, samples: int) -> None:
        """At once if the sampler's class tells, and else when an epoch is read."""
        if self.rank is not None:
            return
        if type(self._layers[-1]).__name__.endswith("RandomSampler"):
            raise _unsplit_error(ranks)
        self._unsplit = ranks, samples

    def _shuffles_all(self, order: list[Any], samples: int) -> bool:
        indices = list(itertools.chain.from_iterable(order)) if self._gives_batches else order
        if len(indices) < samples - self._rows_that_may_be_dropped(order) or indices == sorted(indices):
            return False
        if self._stateful is not None or any(hasattr(layer, "set_epoch") for layer in self._layers):
            return True
        # An order that never changes, as one by length, is no shuffle. An iterator gives nothing the second time.
        return self._one_pass() not in (order, [])

    def _rows_that_may_be_dropped(self, order: list[Any]) -> int:
        return max(map(len, order), default=1) - 1 if self._gives_batches and len(order) > 1 else 0

    def _reading_rank(self) -> int:
        if self._is_dealt:
            return 0
        return (running_ranks() or (0, 1))[0] if self.rank is None else self.rank

    def _own_state(self) -> dict[str, int | str]:
        # A state that cannot be kept must not stop the training. The digest still refuses another order.
        with contextlib.suppress(Exception):
            if self._stateful is not None:
                return {"order_state": _sampler_state.to_text(self._stateful.state_dict())}
        return {}

    def _load_own_state(self, state: Mapping[str, Any]) -> bool:
        if self._stateful is None or "order_state" not in state:
            return False
        self._stateful.load_state_dict(_sampler_state.from_text(state["order_state"]))
        return True

    def _one_pass(self) -> list[Any]:
        if self._gives_batches:
            return [list(map(as_index, batch)) for batch in self._source]
        return list(map(as_index, self._source))

    def _read(self, epoch: int, seed: int) -> tuple[list[Any], dict[str, int | str]]:
        if not self._must_agree:
            return self._draw()
        # Ranks whose global generators differ would deal out different orders, and lose and repeat samples.
        restore = _generators.snapshot_of_globals()
        try:
            _generators.seed_globals(int(_digest([seed, epoch]), 16))
            return self._draw()
        finally:
            restore()

    def _draw(self) -> tuple[list[Any], dict[str, int | str]]:
        own_epoch, own_state, order = self._number("epoch"), self._own_state(), self._one_pass()
        if own_state and not order:
            # A sampler that counts its place was saved at the end of a pass, and has only now finished that.
            order = self._one_pass()
        marks: dict[str, int | str] = {**own_state, "order": _digest(order), "order_rank": self._reading_rank()}
        # A program may count the sampler's epochs in its own way, or never set them.
        return order, marks if own_epoch is None else marks | {"order_epoch": own_epoch}

    def of_epoch(self, epoch: int) -> list[Any]:
        order, marks = self._read_early.pop(epoch) if epoch in self._read_early else self._read(epoch, self._seed)
        if self._unsplit and self._shuffles_all(order, self._unsplit[1]):
            raise _unsplit_error(self._unsplit[0])
        earlier = [item for item in self._marks.items() if item[0] != epoch]
        self._marks = dict([*earlier[1 - _KEPT_BY_ENGINE :], (epoch, marks)])
        return order

    def forget(self, also_resumed: bool = False) -> None:
        """For when the engine has lost its orders."""
        self._marks = {}
        if also_resumed:
            self._read_early = {}

    def set_epoch(self, epoch: int) -> None:
        # The outer one has the last word, since it may count the inner one's epochs in its own way.
        for layer in reversed(self._layers):
            if callable(set_epoch := getattr(layer, "set_epoch", None)):
                set_epoch(epoch)

    def marks_at(self, state: Mapping[str, Any]) -> dict[str, int | str]:
        """What a state needs so that `resume` can check it."""
        epoch = _epoch_resumed_in(state)
        if epoch is None:
            read = self._marks.get(state["epoch"], {})
            return {"order_state": read["order_state"]} if "order_state" in read else self._own_state()
        early = self._read_early.get(epoch)
        return early[1] if early else self._marks.get(epoch, {})

    def resume(self, state: Mapping[str, Any], keeps_seed: bool, load: Callable[[], None]) -> None:
        """Calls `load`, unless the order has changed. The engine's orders last only while it keeps its seed."""
        epoch, before = _epoch_resumed_in(state), self._number("epoch")
        read_early, state_before, is_restored = {}, self._own_state(), False
        try:
            if epoch is not None and epoch >= 0 and "order" in state:
                marks = self._marks.get(epoch) if keeps_seed else None
                if marks is None:
                    self.set_epoch(state.get("order_epoch", epoch))
                    is_restored = self._load_own_state(state)
                    _, marks = read_early[epoch] = self._read(epoch, state.get("seed", self._seed))
                # Each rank has an order of its own, and often only the first one's state is saved.
                if marks["order_rank"] == state.get("order_rank") and marks["order"] != state["order"]:
                    raise ValueError(
                        f"the sampler gives another order for epoch {epoch} than when the state was saved, so samples "
                        "would be lost and repeated; use shuffle=True, or a sampler whose order depends only on a seed "
                        "and on set_epoch; to go on from the start of an epoch, call set_epoch and load no state"
                    )
            load()
        except BaseException:
            if before is not None:
                self.set_epoch(before)
            self._load_own_state(state_before)
            raise
        self._read_early, self._seed = read_early, state["seed"]
        if not keeps_seed:
            self.forget()
        if epoch != state["epoch"]:
            self.set_epoch(state["epoch"])
        elif not is_restored:
            self.set_epoch(state.get("order_epoch", epoch))
        # An order that the engine still has is not read again, so the sampler must stay beyond it.
        if epoch is None and state["epoch"] not in self._marks:
            self._load_own_state(state)
