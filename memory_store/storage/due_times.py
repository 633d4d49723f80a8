"""When each user is next due for background jobs. On disk, so that idle users cost no memory."""

import sqlite3
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog

from nca.memory_store.storage.database import EACH, each

# Nothing here is worth an fsync: whatever is lost is found again by the files' stamps.
# No WAL, so that a shard and its successor need no `WriteLock` between them.
_SCHEMA = """
    PRAGMA journal_mode = TRUNCATE;
    PRAGMA synchronous = OFF;
    PRAGMA cache_size = -256;
    CREATE TABLE IF NOT EXISTS stamps (user TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
    -- `at` is 0 for a file that has changed since it was last looked at.
    CREATE TABLE IF NOT EXISTS due (
        round TEXT, user TEXT, at REAL NOT NULL, PRIMARY KEY (round, user)
    ) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS due_by_time ON due (round, at);
"""
BUSY_SECONDS = 1

logger = structlog.get_logger()

_Change = tuple[str, Iterable[Sequence[Any]]]


class DueTimes:
    """For one thread. If its file fails, as on a full disk, it begins again in memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sql: sqlite3.Connection | None = None

    def note_stamps(self, stamps: Mapping[str, str], queues: Sequence[str]) -> list[str]:
        """The users whose stamp is new, who become due in each queue."""
        query = f"SELECT user, stamp FROM stamps WHERE user IN {EACH}"
        known = dict(self._run(query, each(stamps)))
        changed = [user for user, stamp in stamps.items() if known.get(user) != stamp]
        self._change(
            ("REPLACE INTO stamps VALUES (?, ?)", [(user, stamps[user]) for user in changed]),
            ("REPLACE INTO due VALUES (?, ?, 0)", [(q, user) for q in queues for user in changed]),
        )
        return changed

    def changed(self, queue: str, limit: int) -> list[str]:
        rows = self._run("SELECT user FROM due WHERE round = ? AND at = 0 LIMIT ?", queue, limit)
        return [user for (user,) in rows]

    def due(self, queue: str, limit: int) -> list[str]:
        query = "SELECT user FROM due WHERE round = ? AND at BETWEEN 1 AND ? ORDER BY at LIMIT ?"
        return [user for (user,) in self._run(query, queue, time.time(), limit)]

    def postpone(self, queue: str, user: str, seconds: float) -> None:
        if seconds == float("inf"):
            self._run("DELETE FROM due WHERE round = ? AND user = ?", queue, user)
        else:
            self._run("REPLACE INTO due VALUES (?, ?, ?)", queue, user, time.time() + seconds)

    def drop(self, queue: str, user: str) -> None:
        """For a file that has gone. Should it come back, it counts as changed."""
        self._change(
            ("DELETE FROM stamps WHERE user = ?", [(user,)]),
            ("DELETE FROM due WHERE round = ? AND user = ?", [(queue, user)]),
        )

    def _run(self, statement: str, *values: object) -> list[Any]:
        try:
            with self._connection() as sql:
                return sql.execute(statement, values).fetchall()
        except (OSError, sqlite3.DatabaseError) as error:
            with self._begin_again(error) as sql:
                return sql.execute(statement, values).fetchall()

    def _change(self, *changes: _Change) -> None:
        try:
            with self._connection() as sql:
                for statement, rows in changes:
                    sql.executemany(statement, rows)
        except (OSError, sqlite3.DatabaseError) as error:
            self._begin_again(error)

    def _connection(self) -> sqlite3.Connection:
        if self._sql is None:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._sql = sqlite3.connect(self._path, BUSY_SECONDS)
            self._sql.executescript(_SCHEMA)
        return self._sql

    def _begin_again(self, error: Exception) -> sqlite3.Connection:
        logger.warning("due_times_lost", reason=str(error))
        if self._sql:
            self._sql.close()
        with suppress(OSError):
            self._path.unlink()
        self._sql = sqlite3.connect(":memory:")
        self._sql.executescript(_SCHEMA)
        return self._sql
