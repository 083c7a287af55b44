"""Stands in for signals. Python runs a handler when a function begins and when a call into C returns."""

import contextlib
import inspect
import itertools
import os
import sys

import recfeed

PACKAGE = os.path.dirname(recfeed.__file__)


@contextlib.contextmanager
def at_each_moment(handler):
    """Calls it at each such moment in recfeed's code, until it raises."""

    def profile(frame, event, _):
        code = frame.f_code
        # Python only prints what a finalizer raises, as for a half-made object or in a generator that it closes.
        is_cleanup = code.co_name in ("__init__", "__del__", "_release", "give_back")
        is_cleanup |= bool(code.co_flags & inspect.CO_GENERATOR)
        if code.co_filename.startswith(PACKAGE) and (event == "c_return" or (event == "call" and not is_cleanup)):
            handler()

    sys.setprofile(profile)
    try:
        yield
    finally:
        sys.setprofile(None)


def with_ctrl_c_at_each_moment(make):
    """For each moment of a new loader's first loop: the loader, the loop, and the batches that came before Ctrl-C."""
    for moment in itertools.count():
        loader, got, moments = make(), [], itertools.count(-moment)
        loop = iter(loader)

        def interrupt(moments=moments):
            if next(moments) == 0:
                raise KeyboardInterrupt

        try:
            with at_each_moment(interrupt):
                got.extend(loop)
        except KeyboardInterrupt:
            yield loader, loop, got
        else:
            if next(moments) <= 0:
                assert moment > 20
                return
