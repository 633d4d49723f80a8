"""Lets one connection at a time write or checkpoint a SQLite file, across threads and processes.

SQLite lets a checkpoint run beside a write. From 3.7.0 to 3.51.2 that can lose a committed
transaction (sqlite.org/wal.html, "The WAL-Reset Bug"), and Python links whichever version the
system has. A commit checkpoints before it returns, and closing does so only in the last
connection, so a lock around every write and every explicit checkpoint rules the race out.

Bundling a newer SQLite would trade this for a worse hazard: two copies of the library in one
process ignore each other's locks, and the program that embeds us may well use `sqlite3`.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from nca.memory_store.errors import StorageError
from nca.memory_store.storage.disk import refuse_emptied

RETRY_SECONDS = 0.002


class WriteLock:
    """Make it once a connection has the file open in WAL mode."""

    def __init__(self, path: Path, patience: Callable[[], float]) -> None:
        self._path = path.resolve()
        # The WAL lasts as long as any connection does. Unlike the file itself, it carries none
        # of SQLite's own locks, which closing our handle would drop.
        self._wal = Path(f"{self._path}-wal")
        self._opened = self._identity()
        self._patience = patience
        self.is_held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        self.check_in_place()
        with self._wal.open("rb", buffering=0) as wal:
            self._acquire(wal.fileno())
            self.is_held = True
            try:
                yield
            finally:
                self.is_held = False
                # Closing is not enough if a child was forked meanwhile.
                fcntl.flock(wal, fcntl.LOCK_UN)

    def _acquire(self, handle: int) -> None:
        started = time.monotonic()
        while True:
            try:
                return fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() - started >= (seconds := self._patience()):
                    raise StorageError(
                        f"Cannot use {self._path}: another process held it for over {seconds:g} s. "
                        "Try again."
                    ) from None
                time.sleep(RETRY_SECONDS)

    def check_in_place(self) -> None:
        """SQLite would go on writing to a file that nobody can open again."""
        try:
            if all(map(os.path.samestat, self._opened, self._identity())):
                refuse_emptied(self._path)
                return
        except (FileNotFoundError, NotADirectoryError):
            pass
        raise StorageError(
            f"Cannot use {self._path}: it was moved or removed while in use. Put it back, or "
            "start NCA again where it is now."
        )

    def _identity(self) -> tuple[os.stat_result, os.stat_result]:
        return self._path.stat(), self._wal.stat()
