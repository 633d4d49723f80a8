"""Keeps a process that runs for months from holding on to memory that it has freed.

glibc gives each thread a heap of its own, and returns only what is free at the very end of one.
"""

import ctypes
import platform
import threading
import time
from functools import cache

HEAPS = 2
TRIM_SECONDS = 10
_M_ARENA_MAX = -8


def limit_heaps() -> None:
    """It binds only the threads that have yet to start."""
    if glibc := _glibc():
        glibc.mallopt(_M_ARENA_MAX, HEAPS)


def trim() -> None:
    if glibc := _glibc():
        glibc.malloc_trim(0)


def keep_trimming() -> None:
    def for_ever() -> None:
        while True:
            time.sleep(TRIM_SECONDS)
            trim()

    if _glibc():
        threading.Thread(target=for_ever, name="trim", daemon=True).start()


@cache
def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
