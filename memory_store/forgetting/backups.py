"""Does to a file from a backup the forgetting that the live file has had since."""

import sqlite3
from pathlib import Path

import structlog

from nca.memory_store.forgetting import erasure
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage import disk
from nca.memory_store.storage.log import logged
from nca.memory_store.storage.tombstones import Tombstones, split_keys

logger = structlog.get_logger()


class _Forgetting:
    """What a file records of it. A damaged file gives as much as can still be read."""

    def __init__(self, path: Path) -> None:
        self.emptied_at = 0.0
        self.keys: list[bytes] = []
        self._path = path
        for key, value in self._rows("SELECT key, value FROM meta"):
            if key == "emptied_at":
                self.emptied_at = value
            elif key == "tombstone_key":
                self.keys = split_keys(value)
        self.digests = [digest for (digest,) in self._rows("SELECT digest FROM tombstones")]

    def text_of(self, message: LoggedMessage) -> tuple[str, bool] | None:
        """What it says now, and whether the user has ever edited it."""
        rows = self._rows("SELECT text, edited_at FROM messages WHERE id = ?", message.id)
        return (rows[0][0], rows[0][1] is not None) if rows else None

    def _rows(self, query: str, *parameters: object) -> list[sqlite3.Row]:
        rows: list[sqlite3.Row] = []
        try:
            with disk.existing_database(self._path) as sql:
                # Without it, SQLite reads nothing from a file that has been cut short.
                sql.execute("PRAGMA writable_schema = 1")
                rows.extend(sql.execute(query, parameters))
        except sqlite3.DatabaseError as error:
            logger.warning("tombstones_unreadable", reason=str(error))
        return rows


def forget_again(restored: Parts, live: Path) -> None:
    """The restored file takes over the tombstones too, so that they hold for the next restore."""
    since = _Forgetting(live)
    if since.emptied_at > restored.file.tombstones.emptied_at():
        erasure.forget_all(restored)
        with restored.db.write() as sql:
            sql.execute("UPDATE meta SET value = ? WHERE key = 'emptied_at'", (since.emptied_at,))
    if not (since.keys and since.digests):
        return
    with restored.db.write():
        tombstones = Tombstones(restored.db, restored.settings.zone)
        tombstones.learn(since.keys)
        if not sum(map(tombstones.add, since.digests)):
            return
    # The user's words first. The replies that went with them are no reason to redact others.
    for roles in (("user",), ("assistant", "tool")):
        rows = restored.db.read("SELECT * FROM messages")
        messages = [logged(row) for row in rows if row["role"] in roles]
        _follow(restored, since, list(filter(tombstones.cover_stored, messages)))


def _follow(restored: Parts, since: _Forgetting, buried: list[LoggedMessage]) -> None:
    gone, redacted = [], {}
    for message in buried:
        if (now := since.text_of(message)) is None:
            gone.append(message.seq)
        elif now[1] and restored.log.by_seq([message.seq]):
            erasure.edit(restored, message.id, now[0])
        elif now[0] != message.text:
            redacted[message.seq] = now[0]
    if gone:
        erasure.erase(restored, gone)
    if redacted:
        erasure.rewrite(restored, redacted)
