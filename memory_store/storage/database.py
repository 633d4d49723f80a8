"""One user's SQLite file: opening, migrating and transactions."""

import json
import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import structlog

from nca.memory_store.errors import DamagedError, StorageError
from nca.memory_store.storage.disk import (
    HOW_TO_RECOVER,
    existing_database,
    locked,
    refuse_emptied,
    remove_logs,
    whole_file,
)
from nca.memory_store.storage.paths import PLACEHOLDER, has_content
from nca.memory_store.storage.schema import FORMAT, format_of, migrate, template
from nca.memory_store.storage.write_lock import WriteLock

BUSY_SECONDS = 30
# A turn and its upkeep go round about 120. Were fewer kept, each would be compiled every time.
STATEMENTS_KEPT = 192
_DURABLE = "synchronous=FULL"
_PRAGMAS = (
    "journal_mode=WAL",
    _DURABLE,
    "foreign_keys=1",
    "secure_delete=1",
    # In KB: the pages of one recall or turn. The system caches the rest.
    "cache_size=-1500",
)
_WRITING_WORDS = r"\b(INSERT|UPDATE|DELETE|INTO|CREATE|ALTER|DROP|ANALYZE|VACUUM|wal_checkpoint)\b"

logger = structlog.get_logger()

Parameters = Sequence[Any] | Mapping[str, Any]

# Use as f"seq IN {EACH}" with `each(values)`: any number of values in one parameter.
EACH = "(SELECT value FROM json_each(?))"


def each(values: Iterable[int | str]) -> str:
    # Not orjson, which refuses a lone surrogate: a malformed id must only match nothing.
    return json.dumps(list(values))


class Version(NamedTuple):
    """What caches check. `revision` counts writes; `epoch` those that were more than appends."""

    revision: int
    epoch: int


class FrozenError(StorageError):
    """A write to a database that is only for reading."""


class Database:
    """Safe to share between threads, and to open from several processes at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._is_frozen = False
        self._until_commit = ExitStack()
        with explained_file(self.path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Switching to WAL ignores the busy timeout, and a migration must run once. The lock is
            # on the folder, since closing any handle on the file would drop SQLite's own locks.
            with locked(path.parent):
                if not path.exists() or (
                    not has_content(path) and path.read_bytes() == PLACEHOLDER
                ):
                    _create(path.resolve())
                refuse_emptied(path)
                self._connection = sqlite3.connect(
                    path,
                    BUSY_SECONDS,
                    isolation_level=None,
                    check_same_thread=False,
                    cached_statements=STATEMENTS_KEPT,
                )
                self._connection.row_factory = sqlite3.Row
                try:
                    self._prepare()
                except BaseException:
                    self._connection.close()
                    raise

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def check_in_place(self) -> None:
        """Raises if the file has been moved, removed or emptied, as every write does."""
        with explained_file(self.path):
            self._write_lock.check_in_place()

    def release_pages(self) -> None:
        """Empties its cache, unless it is in use."""
        if self.lock.acquire(blocking=False):
            try:
                self._connection.execute("PRAGMA shrink_memory")
            except sqlite3.ProgrammingError:
                pass  # it has just been closed
            finally:
                self.lock.release()

    def freeze(self) -> None:
        """From now on, every write raises `FrozenError`."""
        self._is_frozen = True

    def read(self, sql: str, parameters: Parameters = ()) -> list[sqlite3.Row]:
        """The rows of one statement, which may be a write with `RETURNING`."""
        with self.lock:
            try:
                if not _writes(sql):
                    return self._connection.execute(sql, parameters).fetchall()
                with self._writing():
                    return self._connection.execute(sql, parameters).fetchall()
            except (OSError, sqlite3.DatabaseError) as error:
                _explain(self.path, error)
                raise

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.read(sql, parameters)
        return rows[0][0] if rows else None

    def snapshot(self) -> AbstractContextManager[sqlite3.Connection]:
        """Several reads that see the file at one moment."""
        return self._transaction(writes=False, durable=True)

    def write(self, *, durable: bool = True) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction; a nested one joins it. Never hold one across a model call.

        One that is not `durable` does not wait for the disk, so a power cut before the next
        durable one may undo it, whole. That is for what would then be made again.
        """
        return self._transaction(writes=True, durable=durable)

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """No other thread or process of NCA's writes between the transactions inside."""
        with self.lock, explained_file(self.path), self._writing():
            yield

    def get_meta(self, key: str) -> Any:
        """One of the file's named values, or None."""
        return self.value("SELECT value FROM meta WHERE key = ?", (key,))

    def set_meta(self, key: str, value: str | float | bytes | None) -> None:
        with self.write() as sql:
            sql.execute("REPLACE INTO meta VALUES (?, ?)", (key, value))

    def delete_meta(self, *keys: str) -> None:
        with self.write() as sql:
            sql.execute(f"DELETE FROM meta WHERE key IN {EACH}", (each(keys),))

    def clear(self) -> None:
        """Empties every table, so that one added later cannot be missed.

        The counters stay: other processes rely on a `seq` or a version never being used twice.
        """
        with self.write() as sql:
            sql.execute("PRAGMA defer_foreign_keys = 1")
            for (table,) in sql.execute(
                """SELECT name FROM sqlite_schema
                   WHERE type = 'table' AND name != 'meta' AND name NOT GLOB 'sqlite_*'"""
            ).fetchall():
                sql.execute(f'DELETE FROM "{table}"')
            sql.execute("DELETE FROM meta WHERE key NOT IN ('revision', 'epoch')")

    def last_keys(self) -> dict[str, int]:
        """For each table whose keys are never used twice, the last one taken."""
        return {row["name"]: row["seq"] for row in self.read("SELECT * FROM sqlite_sequence")}

    def delete_keys(self, ranges: Iterable[tuple[str, int, int]]) -> None:
        """Each range is a table of `last_keys`, and its first and last key to delete."""
        with self.write() as sql:
            tables = self.last_keys()
            for table, first, last in ranges:
                if table in tables:  # an upgrade may have dropped it
                    sql.execute(f'DELETE FROM "{table}" WHERE rowid BETWEEN ? AND ?', (first, last))

    def version(self) -> Version:
        rows = self.read("SELECT key, value FROM meta WHERE key IN ('revision', 'epoch')")
        return Version(**{row["key"]: row["value"] for row in rows})

    def invalidate(self) -> None:
        """Tell every process's caches that something was removed or changed."""
        with self.write():
            self._count("epoch")

    def _count(self, key: str) -> None:
        self._connection.execute("UPDATE meta SET value = value + 1 WHERE key = ?", (key,))

    def _patience(self) -> float:
        return float(self.value("PRAGMA busy_timeout") / 1000)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        if self._is_frozen:
            raise FrozenError(f"Cannot use {self.path}: it is read-only.")
        if self._write_lock.is_held:
            yield
        elif self._connection.in_transaction:  # a snapshot's, which has not taken the lock
            self._until_commit.enter_context(self._write_lock.held())
            yield
        else:
            with self._write_lock.held():
                yield

    @contextmanager
    def _transaction(self, *, writes: bool, durable: bool) -> Iterator[sqlite3.Connection]:
        sql = self._connection
        with self.lock:
            try:
                # A turn nests a hundred of these, so that case is kept short.
                if sql.in_transaction and (not writes or self._write_lock.is_held):
                    yield sql
                elif sql.in_transaction:
                    with self._writing():
                        yield sql
                elif not writes:
                    yield from self._outermost("BEGIN")
                else:
                    with self._writing(), nullcontext() if durable else self._without_syncing():
                        yield from self._outermost("BEGIN IMMEDIATE")
            except (OSError, sqlite3.DatabaseError) as error:
                _explain(self.path, error)
                raise

    def _outermost(self, begin: str) -> Iterator[sqlite3.Connection]:
        sql = self._connection
        sql.execute(begin)
        before = sql.total_changes
        with self._until_commit:
            try:
                yield sql
                if sql.total_changes > before:
                    self._count("revision")
                sql.commit()
            except BaseException:
                sql.rollback()
                raise

    @contextmanager
    def _without_syncing(self) -> Iterator[None]:
        self._connection.execute("PRAGMA synchronous=NORMAL")
        try:
            yield
        finally:
            self._connection.execute(f"PRAGMA {_DURABLE}")

    def _prepare(self) -> None:
        found = format_of(self._connection, self.path)
        for pragma in _PRAGMAS:
            self.read(f"PRAGMA {pragma}")
        self.read("PRAGMA user_version")  # a new file's WAL appears with its first read
        self._write_lock = WriteLock(self.path, self._patience)
        if found < FORMAT:
            with self._writing():
                migrate(self._connection, found)


def salvage(path: Path, query: str, *parameters: object) -> list[Any]:
    """As many rows as can still be read from a file that may be damaged. It migrates nothing."""
    rows: list[Any] = []
    try:
        with existing_database(path) as sql:
            sql.row_factory = sqlite3.Row
            # Without it, SQLite reads nothing from a file that has been cut short.
            sql.execute("PRAGMA writable_schema = 1")
            rows.extend(sql.execute(query, parameters))
    except sqlite3.DatabaseError as error:
        logger.warning("file_partly_unreadable", reason=str(error))
    return rows


def stored_meta(sql: sqlite3.Connection, key: str) -> Any:
    """From a file of any format, which is not opened as a `Database`."""
    row = sql.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return row[0] if row else None


def salvage_meta(path: Path) -> dict[str, Any]:
    return dict(salvage(path, "SELECT key, value FROM meta"))


def check_file(path: Path) -> None:
    """Raises what opening it would, but migrates nothing."""
    with explained_file(path), existing_database(path) as sql:
        refuse_emptied(path)
        format_of(sql, path)


def _create(path: Path) -> None:
    """Whole from the first moment, so that an empty file can only be a damaged one."""
    remove_logs(path)
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as sql:
        sql.deserialize(template())
        # No two files may share it, or their tombstones could be compared.
        sql.execute("UPDATE meta SET value = randomblob(32) WHERE key = 'tombstone_key'")
        with whole_file(path) as file:
            file.write(sql.serialize())


@lru_cache(maxsize=512)
def _writes(sql: str) -> bool:
    return bool(re.search(_WRITING_WORDS, sql, re.IGNORECASE))


@contextmanager
def explained_file(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        _explain(path, error)
        raise


def _explain(path: Path, error: OSError | sqlite3.DatabaseError) -> None:
    """Raises what the user should hear, unless the error is a fault of ours."""
    if isinstance(error, OSError):
        raise StorageError(f"Cannot use {path}: {error.strerror}.") from error
    if "closed database" in str(error):
        raise StorageError(f"Cannot use {path}: it has been closed.") from error
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if damage := _DAMAGE.get(code):
        raise DamagedError(f"Cannot use {path}: {damage} {HOW_TO_RECOVER}") from error
    if reason := _REASONS.get(code):
        raise StorageError(f"Cannot use {path}: {reason}") from error


_REASONS = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again; nothing is lost.",
    sqlite3.SQLITE_IOERR: "the disk refused a read or write. It may be full.",
    sqlite3.SQLITE_BUSY: f"another process held it for over {BUSY_SECONDS} s. Try again.",
    sqlite3.SQLITE_READONLY: "it is read-only. Check its permissions.",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Check that it is a file that you may write.",
}
_DAMAGE = {
    sqlite3.SQLITE_CORRUPT: "it is damaged.",
    sqlite3.SQLITE_NOTADB: "it is not a memory file, or is damaged.",
}
