"""Wrappers for the C functions that take nothing but a true array. They are in place before any stand-in for one is."""

import functools
from collections.abc import Callable
from typing import Any

from ._array import LIVING, has_stand_in, recorded_or_real
from ._wrapping import Handler, Library


def guarded(real: Callable[..., Any], handler: Handler | None = None) -> Callable[..., Any]:
    """In any thread, the function gets real arrays in the place of stand-ins, unless the handler records the call."""

    @functools.wraps(real)
    def guard(*arguments: Any, **options: Any) -> Any:
        if has_stand_in(arguments) or (options and has_stand_in(options.values())):
            return recorded_or_real(handler, real, arguments, options)
        return real(*arguments, **options)

    return guard


class Guards(Library):
    """A program that makes no arrays of its images never gets them."""

    def __init__(self) -> None:
        super().__init__()
        self.are_needed = False
        self._are_up = False

    def wrapper(self, real: Callable[..., Any], handler: Handler) -> Callable[..., Any]:
        return guarded(real, handler)

    def wrap(self) -> None:
        if self.are_needed and not self._are_up:
            super().wrap()
            self._are_up = self.is_on

    def unwrap(self) -> None:
        if self._are_up and not LIVING:
            super().unwrap()
            self._are_up = False
