"""Ctrl-C may come after an engine has counted a batch, and before the caller has got it.

Python runs a signal's handler only when a function begins, when a loop goes round, and when a call into C returns. So
the last thing that a `next` does is to assign and to return: with no call among them, they happen as one.
"""

from collections.abc import Callable
from typing import TypeVar

from .. import _recfeed

ResultT = TypeVar("ResultT")


def undone_if_interrupted(native: _recfeed.Loader, step: Callable[[], ResultT]) -> ResultT:
    """An error takes the place of its batch. After Ctrl-C or `SystemExit`, the engine gives that batch again."""
    bookmark = native.bookmark()
    try:
        return step()
    except Exception:
        raise
    except BaseException:
        native.go_back(bookmark)
        raise
