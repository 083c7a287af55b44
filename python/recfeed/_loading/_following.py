"""A loader that goes on with a new engine when the user has changed what the old one was made from."""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping
from typing import Any

from .. import _recfeed
from ._loader import BatchT, Loader, Stats, UsersOrder

_TOTALS = ("batches", "bad_samples", "restarts", "waited", "consumed", "worked")

# That of the data, and that of the user's sampler if there is one.
Lengths = tuple[int, int | None]
MakeEngine = Callable[[UsersOrder | None], _recfeed.Loader]


class FollowingLoader(Loader[BatchT]):
    """Each loop sees the user's objects as they are when it starts."""

    _is_constant = False

    def _data_length(self) -> int:
        raise NotImplementedError

    def _follow(self, keeps_place: bool = True) -> None:
        """Calls `_replace_engine` if anything has changed."""
        raise NotImplementedError

    def _start_following(self, make: MakeEngine, order: UsersOrder | None, last_batch: str | None) -> None:
        self._order, self._last_batch = order, last_batch
        self._retired_totals = dict.fromkeys(_TOTALS, 0)
        self._lengths, self._of_epoch = self._current_lengths(), self._epoch_reader()
        self._start(make(self._order_of(self._of_epoch)))

    def _current_lengths(self) -> Lengths:
        return self._data_length(), None if self._sampler is None else len(self._sampler)

    def _order_of(self, of_epoch: Any) -> UsersOrder | None:
        return None if of_epoch is None else UsersOrder(of_epoch, self._current_lengths()[1])

    def _epoch_reader(self) -> Callable[[int], list[Any]] | None:
        if self._order and self._last_batch == "rollover":
            # A new engine asks for the epoch that rolls over, and the sampler would draw another.
            return functools.lru_cache(2)(functools.partial(self._order.of_epoch))
        return self._order.of_epoch if self._order else None

    def _replace_engine(self, make: MakeEngine, keeps_place: bool) -> None:
        lengths = self._current_lengths()
        has_new_length = lengths != self._lengths
        self._leave_pinned_loop()
        old = self._native
        # This ends a loop that was left, so that the state is the place where the next one starts.
        old.set_epoch(old.epoch())
        state, stats = json.loads(old.state()), self.stats()
        if has_new_length and keeps_place:
            self._check_that_no_epoch_is_half_done(state)
        of_epoch = self._epoch_reader() if has_new_length else self._of_epoch
        native = make(self._order_of(of_epoch))
        if has_new_length:
            native.set_seed(state["seed"])
            native.seek(state["epoch"], 0)
        else:
            native.load_state(old.state())
        if self._users:
            self._users.forget(also_resumed=has_new_length)
        self._native, self._of_epoch, self._callers_state = native, of_epoch, None
        self._lengths, self._loop = lengths, self._loop + 1
        self._retired_totals = {name: getattr(stats, name) for name in _TOTALS}
        self._never_delivered = dict.fromkeys(self._never_delivered, 0)
        old.close()

    def _check_that_no_epoch_is_half_done(self, state: Mapping[str, Any]) -> None:
        # An epoch that follows a wrapped one begins after the filler.
        latest_start = self.batch_size * self._ranks - 1 if self._last_batch == "wrap" else 0
        if state["cursor"] > latest_start:
            raise ValueError(
                "the length of the data set or its sampler has changed since a state from within an epoch was loaded, "
                "so samples would be lost and repeated; change it after that epoch, or leave the rest of the epoch out "
                f"with set_epoch({state['epoch'] + 1})"
            )

    def _follow_length(self, keeps_place: bool = True) -> None:
        if not self._is_constant and self._current_lengths() != self._lengths:
            self._follow(keeps_place)

    def _prepare_epoch(self) -> None:
        if not self._is_constant:
            self._follow()

    def __len__(self) -> int:
        if not self._is_in_loop():
            self._follow_length()
        return super().__len__()

    def load_state_dict(self, state: Mapping[str, int | str]) -> None:
        """Makes the next loop go on from a state. Workers, batch size and ranks may have changed."""
        self._follow_length(keeps_place=False)
        super().load_state_dict(state)

    def stats(self) -> Stats:
        """Where the time has gone so far."""
        stats = super().stats()
        totals = {name: getattr(stats, name) + earlier for name, earlier in self._retired_totals.items()}
        return dataclasses.replace(stats, **totals)
