"""Settings for a process that does nothing but serve. They would be rude in a host's own."""

import ctypes
import gc
import platform
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
SWITCH_SECONDS = 0.001
"""A health check needs the interpreter's lock several times, and each wait is this long."""


def steady_the_heap() -> None:
    """glibc gives each of the server's many threads a heap of its own, and they only ever grow."""
    if platform.libc_ver()[0] == "glibc":
        for setting in ((M_ARENA_MAX, 1), (M_MMAP_THRESHOLD, 2**23), (M_TRIM_THRESHOLD, 2**26)):
            ctypes.CDLL(None).mallopt(*setting)


def stay_responsive() -> None:
    """Once everything is imported. A full collection of that would stop every thread."""
    gc.freeze()
    sys.setswitchinterval(SWITCH_SECONDS)
