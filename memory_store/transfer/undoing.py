"""Keeps track of what each import adds and replaces, and takes that back."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from nca.memory_store.clock import from_seconds
from nca.memory_store.errors import ConflictError, NotFoundError
from nca.memory_store.forgetting.erasure import Forgotten
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage, Record, encodable
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.log import new_id

_ADDED_MESSAGES = """import_rows JOIN messages
                     ON name = 'messages' AND messages.seq BETWEEN first AND last"""


class PastImport(Record):
    """`messages` counts those that it added and that are still stored."""

    id: str
    format: str
    at: datetime
    messages: int


class Recorder:
    """One for each import."""

    def __init__(self, parts: Parts) -> None:
        self.id = new_id()
        self._parts = parts
        self._key: int | None = None

    @contextmanager
    def recording(self, format: str) -> Iterator[None]:
        """There is one writer at a time, so every key taken meanwhile is this import's."""
        db = self._parts.db
        with db.write() as sql:
            key = self._key
            if key is None:
                key = db.value(
                    "INSERT INTO imports (id, format, at) VALUES (?, ?, ?) RETURNING key",
                    (self.id, format, self._parts.clock().timestamp()),
                )
            elif self.is_withdrawn:
                raise ConflictError("The import was stopped, because it was undone.")
            before = _last_keys(db)
            sql.execute("INSERT INTO meta VALUES ('importing', ?)", (key,))
            yield
            sql.execute("DELETE FROM meta WHERE key = 'importing'")
            # Every such table, so that a kind of record added later cannot be missed.
            sql.executemany(
                "INSERT INTO import_rows VALUES (?, ?, ?, ?)",
                [
                    (key, table, before.get(table, 0) + 1, last)
                    for table, last in _last_keys(db).items()
                    if last > before.get(table, 0)
                ],
            )
        self._key = key

    def advance(self, share: float, met: int) -> None:
        update = "UPDATE imports SET share = ?, met = ? WHERE key = ?"
        self._parts.db.read(update, (share, met, self._key))

    @property
    def is_withdrawn(self) -> bool:
        """Whether it was undone, or everything was forgotten, while it ran."""
        find = "SELECT 1 FROM imports WHERE key = ?"
        return self._key is not None and not self._parts.db.value(find, (self._key,))


def imports(parts: Parts) -> list[PastImport]:
    rows = parts.db.read(
        f"""SELECT id, format, at,
                   (SELECT count(*) FROM {_ADDED_MESSAGES} WHERE import = imports.key)
            FROM imports WHERE key IN (SELECT import FROM import_rows) ORDER BY key DESC"""
    )
    return [
        PastImport(id=id, format=format, at=from_seconds(at), messages=messages)
        for id, format, at, messages in rows
    ]


def progress(parts: Parts, since: datetime) -> tuple[float, int]:
    """The share of its file that the newest import has read, and the messages met in it."""
    find = "SELECT share, met FROM imports WHERE at >= ? ORDER BY key DESC LIMIT 1"
    rows = parts.db.read(find, (since.timestamp(),))
    return (rows[0]["share"], rows[0]["met"]) if rows else (0.0, 0)


def undo(parts: Parts, id: str) -> Forgotten:
    """Unlike forgetting, it leaves no tombstone and redacts nothing."""
    db = parts.db
    with db.write() as sql:
        if (key := db.value("SELECT key FROM imports WHERE id = ?", (encodable(id),))) is None:
            raise NotFoundError(f"No import has the id {id!r}. `nca memory imports` lists them.")
        added = sql.execute(f"SELECT seq FROM {_ADDED_MESSAGES} WHERE import = ?", (key,))
        seqs = [seq for (seq,) in added]
        parts.forgetting.withdraw(seqs)
        tables = _last_keys(db)
        for table, first, last in db.read(
            "SELECT name, first, last FROM import_rows WHERE import = ?", (key,)
        ):
            if table in tables:  # an upgrade may have dropped it since
                sql.execute(f'DELETE FROM "{table}" WHERE rowid BETWEEN ? AND ?', (first, last))
        sql.execute(
            """DELETE FROM tombstones
               WHERE digest IN (SELECT digest FROM import_tombstones WHERE import = ?)""",
            (key,),
        )
        _hand_on_changes(sql, key)
        restored = _restore_changed(parts, key)
        sql.execute("DELETE FROM imports WHERE key = ?", (key,))
        db.invalidate()
        db.schedule_wipe()
    db.wipe()
    parts.intake.encode(restored)
    return Forgotten(memories=len(seqs))


def _hand_on_changes(sql: sqlite3.Connection, key: int) -> None:
    """Where a later import has brought a conversation further, what was replaced stays so."""
    for seq, heir in sql.execute(
        """SELECT seq, min(later.import) FROM import_changes AS changed JOIN messages USING (seq)
           JOIN conversation_versions AS version ON version.name = conversation
           JOIN import_rows AS later ON later.name = 'conversation_versions'
                AND version.key BETWEEN later.first AND later.last
           WHERE changed.import = ?1 AND later.import > ?1 GROUP BY seq""",
        (key,),
    ).fetchall():
        sql.execute(
            "UPDATE OR REPLACE import_changes SET import = ? WHERE import = ? AND seq = ?",
            (heir, key, seq),
        )


def _restore_changed(parts: Parts, key: int) -> list[LoggedMessage]:
    db = parts.db
    rows = db.read(
        """SELECT seq, was.superseded, was.source_id, was.position, now.superseded AS is_superseded
           FROM import_changes AS was JOIN messages AS now USING (seq) WHERE import = ?""",
        (key,),
    )
    parts.forgetting.withdraw(
        [row["seq"] for row in rows if row["superseded"] > row["is_superseded"]]
    )
    for row in rows:
        db.read(
            """UPDATE OR IGNORE messages
               SET superseded = :superseded, source_id = :source_id, position = :position
               WHERE seq = :seq""",
            dict(row),
        )
    back = parts.log.by_seq(row["seq"] for row in rows if row["superseded"] < row["is_superseded"])
    back = parts.log.unchanged(back)
    for message in back:
        db.read("UPDATE notes SET until = NULL WHERE seq = ?", (message.seq,))
    parts.intake.admit(back)
    return back


def _last_keys(db: Database) -> dict[str, int]:
    return {row["name"]: row["seq"] for row in db.read("SELECT * FROM sqlite_sequence")}
