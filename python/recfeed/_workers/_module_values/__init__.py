"""Takes the plain values of the program's own modules to worker processes, which import those modules anew."""

from ._collecting import collected
from ._setting import set_in_worker

__all__ = ["collected", "set_in_worker"]
