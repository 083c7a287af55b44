"""Decides, for one fetcher, which stand-ins the program's code is given."""

import sys

from ._hazards import Hazards, unknown_extension
from ._libraries import libraries


class Permit:
    # The first array of a process is real, so that whatever the program imports for its samples has been seen.
    _has_been_asked = False

    def __init__(self, hazards: Hazards) -> None:
        self._hazards = hazards
        self.tensors = hazards.for_tensors is None
        self._why_no_arrays: str | None = None
        self._module_count = 0

    def arrays(self) -> bool:
        """It puts the guards in place."""
        if self._why_no_arrays is None and self._module_count != len(sys.modules):
            self._why_no_arrays = self._hazards.for_arrays or unknown_extension() or libraries.raise_guards()
            self._module_count = len(sys.modules)
        has_been_asked, Permit._has_been_asked = Permit._has_been_asked, True
        return has_been_asked and self._why_no_arrays is None

    def refuse_arrays(self, why: str) -> None:
        self._why_no_arrays = why

    def obstacles(self) -> list[str]:
        return [why for why in (self._hazards.for_tensors, self._why_no_arrays) if why]
