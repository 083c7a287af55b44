"""Lets one thread at a time into an object of the user's, which may read through one open file."""

import os
import threading
import weakref
from types import TracebackType


class Turns:
    """All loaders of an object share one, so it is found by the object's identity."""

    def __init__(self, owner: object) -> None:
        # As long as it is held, no other object gets its id.
        self._owner = owner
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[object, ...]:
        return turns_at, (self._owner,)


_turns_by_id: "weakref.WeakValueDictionary[int, Turns]" = weakref.WeakValueDictionary()


def turns_at(owner: object) -> Turns:
    # PyTorch's subsets read from the data set that they wrap.
    while (inner := getattr(owner, "__dict__", {}).get("dataset", owner)) is not owner and inner is not None:
        owner = inner
    return _turns_by_id.setdefault(id(owner), Turns(owner))


def _free_all() -> None:
    """The threads that held them do not exist in a forked child."""
    for turns in _turns_by_id.values():
        turns._lock = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_all)
