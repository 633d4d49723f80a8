"""The record of which shard holds each user. It is kept in shard 0's folder."""

import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from nca.memory_store.errors import StorageError, UnavailableError
from nca.memory_store.operations import operation
from nca.memory_store.records import Record
from nca.memory_store.storage import disk
from nca.memory_store.storage.paths import has_content, memory_file, register_file, user_keys

FORMAT = 1

_SCHEMA = f"""
    CREATE TABLE shards (number INTEGER PRIMARY KEY, label TEXT NOT NULL);
    CREATE TABLE users (
        key    TEXT PRIMARY KEY,
        shard  INTEGER NOT NULL,
        copy   TEXT NOT NULL DEFAULT 'first',
        -- The copy that a move under way means to make current.
        ticket TEXT
    ) WITHOUT ROWID;
    PRAGMA user_version = {FORMAT};
"""


class Home(Record):
    """A move makes a second copy of a user's file. `copy_id` names the one that counts."""

    shard: int
    copy_id: str


class Register:
    """Safe to use from several threads and processes. Every change may be repeated."""

    def __init__(self, data_dir: Path) -> None:
        self._data_dir = data_dir
        self.path = register_file(data_dir)

    def exists(self) -> bool:
        return self.path.exists()

    def create(self) -> None:
        """The users whom the folder holds already are on shard 0."""
        with disk.explained(self.path), disk.locked(disk.make_folder(self._data_dir)):
            if self.exists():
                return
            with closing(sqlite3.connect(":memory:")) as sql, disk.whole_file(self.path) as file:
                sql.executescript(_SCHEMA)
                _enrol(sql, 0, secrets.token_hex(8), user_keys(self._data_dir))
                sql.commit()
                file.write(sql.serialize())

    @operation(repeatable=True)
    def labels(self) -> dict[int, str]:
        """The id of the folder that each shard was first started on."""
        with self._transaction() as sql:
            return dict(sql.execute("SELECT number, label FROM shards"))

    @operation(repeatable=True)
    def enrol(self, shard: int, label: str, users: list[str]) -> None:
        with self._transaction() as sql:
            _enrol(sql, shard, label, users)

    @operation(repeatable=True)
    def lookup(self, user: str, shards: int = 1) -> Home | None:
        """None for a new user. Nobody is known to be new until each of `shards` has enrolled."""
        with self._transaction() as sql:
            if has_content(memory_file(self._data_dir, user)):
                sql.execute("INSERT OR IGNORE INTO users (key, shard) VALUES (?, 0)", (user,))
            if home := _home(sql, user):
                return home
            enrolled = {number for (number,) in sql.execute("SELECT number FROM shards")}
        if unheard := set(range(shards)) - enrolled:
            raise UnavailableError(
                f"Shard {min(unheard)} has yet to come up with its files, and may hold this "
                "user. `nca up` says what it waits for."
            )
        return None

    @operation(repeatable=True)
    def claim(self, user: str, shard: int) -> Home:
        """The first shard to claim a new user keeps them."""
        with self._transaction() as sql:
            sql.execute("INSERT OR IGNORE INTO users (key, shard) VALUES (?, ?)", (user, shard))
            return _known_home(sql, user)

    @operation(repeatable=True)
    def everyone(self) -> dict[str, int]:
        with self._transaction() as sql:
            _admit(sql, 0, user_keys(self._data_dir))
            return dict(sql.execute("SELECT key, shard FROM users"))

    @operation(repeatable=True)
    def begin_move(self, user: str, ticket: str) -> None:
        with self._transaction() as sql:
            sql.execute("UPDATE users SET ticket = ? WHERE key = ?", (ticket, user))

    @operation(repeatable=True)
    def commit_move(self, user: str, ticket: str, shard: int) -> None:
        """Does nothing if the move was called off meanwhile."""
        with self._transaction() as sql:
            sql.execute(
                """UPDATE users SET shard = ?, copy = ticket, ticket = NULL
                   WHERE key = ? AND ticket = ?""",
                (shard, user, ticket),
            )

    @operation(repeatable=True)
    def settle(self, user: str) -> Home | None:
        """Calls off a move that is not committed, so that no late message can undo the answer."""
        with self._transaction() as sql:
            sql.execute("UPDATE users SET ticket = NULL WHERE key = ?", (user,))
            return _home(sql, user)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with disk.explained(self.path), disk.existing_database(self.path) as sql, sql:
            sql.execute("PRAGMA synchronous = EXTRA")
            sql.execute("BEGIN IMMEDIATE")
            if sql.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise StorageError(f"{self.path} was written by a newer NCA. Upgrade NCA.")
            yield sql


def _enrol(sql: sqlite3.Connection, shard: int, label: str, users: Iterable[str]) -> None:
    sql.execute("INSERT OR REPLACE INTO shards VALUES (?, ?)", (shard, label))
    _admit(sql, shard, users)


def _admit(sql: sqlite3.Connection, shard: int, users: Iterable[str]) -> None:
    rows = ((user, shard) for user in users)
    sql.executemany("INSERT OR IGNORE INTO users (key, shard) VALUES (?, ?)", rows)


def _home(sql: sqlite3.Connection, user: str) -> Home | None:
    row = sql.execute("SELECT shard, copy FROM users WHERE key = ?", (user,)).fetchone()
    return Home(shard=row[0], copy_id=row[1]) if row else None


def _known_home(sql: sqlite3.Connection, user: str) -> Home:
    home = _home(sql, user)
    assert home
    return home
