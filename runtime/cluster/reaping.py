"""Ending what a keeper started. Left alone, Ray's agents linger for a minute and Redis for good."""

import os
from contextlib import suppress

import psutil


def reap(keeper: int) -> None:
    """The keeper leads its own session, and its orphans stay in it."""
    members = [p for p in psutil.process_iter() if p.pid != os.getpid() and _session(p) == keeper]
    for process in members:
        with suppress(psutil.Error):
            process.kill()


def _session(process: psutil.Process) -> int | None:
    try:
        return os.getsid(process.pid)
    except OSError:
        return None
