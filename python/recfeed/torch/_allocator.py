"""glibc gives freed memory back to the system, so a worker would fault in fresh pages for the masks of each batch."""

import ctypes
import os
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3

_MOST_KEPT_BYTES = 128 << 20
# glibc takes no more than this.
_LARGEST_KEPT_BLOCK = 32 << 20

_IS_GLIBC = platform.system() == "Linux" and platform.libc_ver()[0] == "glibc"


def keep_freed_memory() -> None:
    """It leaves the allocator alone if the user has tuned that."""
    is_tuned = any(name.startswith(("MALLOC_TRIM_", "MALLOC_MMAP_", "GLIBC_TUNABLES")) for name in os.environ)
    if _IS_GLIBC and not is_tuned:
        set_option = ctypes.CDLL(None).mallopt
        set_option(_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK)
        set_option(_TRIM_THRESHOLD, _MOST_KEPT_BYTES)
