"""Deleting and correcting: the message, all that came of it, and then its bytes."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from nca.memory_store.database import EACH, each
from nca.memory_store.errors import NotFoundError, StorageError
from nca.memory_store.forgetting.redaction import Redaction
from nca.memory_store.forgetting.tombstones import KEY_BYTES, Tombstones
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage, Record, checked_text, encodable


class Forgotten(Record):
    """How many memories went, and how many replies were redacted for repeating them."""

    memories: int
    redacted_replies: int = 0


def forget(parts: Parts, ids: Iterable[str]) -> Forgotten:
    """All of them or, if one is unknown, none."""
    with _erasure(parts) as erasure:
        return erasure.delete([parts.log.get(id) for id in dict.fromkeys(ids)])


def forget_conversation(parts: Parts, name: str) -> Forgotten:
    where = (encodable(name),)
    with _erasure(parts) as erasure:
        rows = parts.db.read("SELECT seq FROM messages WHERE conversation = ?", where)
        forgotten = erasure.delete(parts.log.by_seq(row["seq"] for row in rows))
        turns = erasure.sql.execute("DELETE FROM turns WHERE conversation = ?", where).rowcount
        for table in ("openings", "workspace"):
            erasure.sql.execute(f"DELETE FROM {table} WHERE conversation = ?", where)
        if not rows and not turns:
            raise NotFoundError(f"No conversation is named {name!r}.")
    return forgotten


def forget_all(parts: Parts) -> Forgotten:
    """Leaves what a new file holds. Tombstones go too: they are a trace of the user."""
    with _erasure(parts) as erasure:
        sql, count = erasure.sql, parts.log.count()
        sql.execute("PRAGMA defer_foreign_keys = 1")
        # Every table, so that one added later cannot be missed. `sqlite_sequence` stays, since
        # other processes rely on a `seq` never being used twice.
        for (table,) in sql.execute(
            """SELECT name FROM sqlite_schema
               WHERE type = 'table' AND name != 'meta' AND name NOT GLOB 'sqlite_*'"""
        ).fetchall():
            sql.execute(f'DELETE FROM "{table}"')
        sql.execute("DELETE FROM meta WHERE key NOT IN ('revision', 'epoch')")
        sql.execute("INSERT INTO meta VALUES ('tombstone_key', randomblob(?))", (KEY_BYTES,))
    return Forgotten(memories=count)


def edit(parts: Parts, id: str, text: str) -> None:
    """The message keeps its id, date, pin and retrievals; its old text is forgotten."""
    text = checked_text(text)
    if parts.log.get(id).text != text:
        with _erasure(parts) as erasure:
            erasure.correct(parts.log.get(id), text)


def redact_imported(parts: Parts, forgotten: Sequence[LoggedMessage], after: int) -> None:
    """An import met forgotten messages again, and may have stored new replies that repeat them."""
    with _erasure(parts) as erasure:
        redaction = Redaction(erasure.sql, forgotten)
        erasure.rewrite(redaction.replies(after))
        redaction.scrub_turns()
        redaction.scrub_workspace()


def _remove_derived(parts: Parts, seqs: Collection[int]) -> None:
    """Whatever is made from messages is removed here, while their rows still exist."""
    parts.reader.remove(list(seqs))
    parts.index.remove(list(seqs))


class _Erasure:
    def __init__(self, parts: Parts, sql: sqlite3.Connection) -> None:
        self.sql = sql
        self.to_encode: list[LoggedMessage] = []
        self._parts = parts
        self._tombstones = Tombstones(parts.db, parts.settings.zone)

    def delete(self, messages: Sequence[LoggedMessage]) -> Forgotten:
        replies = self._echoes_of(messages)
        seqs = [message.seq for message in messages]
        self._tombstones.bury(messages, with_ids=True)
        _remove_derived(self._parts, seqs)
        self.sql.execute(f"DELETE FROM messages WHERE seq IN {EACH}", (each(seqs),))
        self.rewrite(replies)
        return Forgotten(memories=len(messages), redacted_replies=len(replies))

    def correct(self, message: LoggedMessage, text: str) -> None:
        replies = self._echoes_of([message], kept=text)
        now = self._parts.clock().timestamp()
        self.sql.execute("UPDATE messages SET edited_at = ? WHERE seq = ?", (now, message.seq))
        self.sql.execute("DELETE FROM experiences WHERE seq = ?", (message.seq,))
        self.rewrite({message.seq: text, **replies})

    def rewrite(self, texts: Mapping[int, str]) -> None:
        if not texts:
            return
        log = self._parts.log
        self._tombstones.bury(log.by_seq(texts), with_ids=False)
        _remove_derived(self._parts, texts)
        self.sql.executemany(
            "UPDATE messages SET text = ? WHERE seq = ?", [(t, seq) for seq, t in texts.items()]
        )
        current = log.unchanged(log.by_seq(texts))  # a superseded message stays out of recall
        self._parts.intake.admit(current)
        self.to_encode += current

    def _echoes_of(self, messages: Sequence[LoggedMessage], kept: str = "") -> dict[int, str]:
        redaction = Redaction(self.sql, messages, kept)
        replies = redaction.replies()
        redaction.scrub_turns()
        redaction.scrub_workspace()
        return replies


@contextmanager
def _erasure(parts: Parts) -> Iterator[_Erasure]:
    with parts.db.write() as sql:
        yield (erasure := _Erasure(parts, sql))
        parts.db.invalidate()
        parts.db.owe_wipe()
    try:
        parts.db.wipe()
    except StorageError as error:
        raise StorageError(
            f"The change is made, but the old bytes are not wiped yet. {error} "
            "NCA wipes them when it next opens the file."
        ) from error
    parts.intake.encode(erasure.to_encode)
