"""Deleting and correcting: the message, all that came of it, and then its bytes."""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from nca.memory_store.errors import NotFoundError, StorageError
from nca.memory_store.forgetting.echoes import Echoes
from nca.memory_store.forgetting.redaction import Redaction
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage, Record, checked_text, encodable
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.tombstones import KEY_BYTES, Tombstones


class Forgotten(Record):
    """How many memories went, and how many replies went or were redacted along with them."""

    memories: int
    redacted_replies: int = 0


def forget(parts: Parts, ids: Iterable[str]) -> Forgotten:
    """All of them or, if one is unknown, none."""
    wanted = set(ids)
    with _erasure(parts, lambda: [parts.log.get(id) for id in wanted]) as erasure:
        return erasure.delete()


def erase(parts: Parts, seqs: Collection[int], *, tombstones: bool = True) -> Forgotten:
    """Those that exist, in one pass, and each conversation that this leaves empty.

    Without `tombstones` an import can bring them back.
    """
    with _erasure(parts, lambda: parts.log.by_seq(seqs), tombstones=tombstones) as erasure:
        forgotten = erasure.delete()
        erasure.close_if_empty({message.conversation for message in erasure.messages})
    return forgotten


def forget_conversation(parts: Parts, name: str) -> Forgotten:
    where = (encodable(name),)

    def messages() -> list[LoggedMessage]:
        rows = parts.db.read("SELECT seq FROM messages WHERE conversation = ?", where)
        if not (rows or parts.db.value("SELECT 1 FROM turns WHERE conversation = ?", where)):
            raise NotFoundError(f"No conversation is named {name!r}.")
        return parts.log.by_seq(row["seq"] for row in rows)

    with _erasure(parts, messages) as erasure:
        forgotten = erasure.delete()
        erasure.close_if_empty(where)
    return forgotten


def forget_all(parts: Parts) -> Forgotten:
    """Leaves what a new file holds, and the time. Tombstones go: they are a trace of the user."""
    with _wiped_after(parts) as sql:
        count = parts.log.count()
        sql.execute("PRAGMA defer_foreign_keys = 1")
        # Every table, so that one added later cannot be missed. `sqlite_sequence` stays, since
        # other processes rely on a `seq` never being used twice.
        for (table,) in sql.execute(
            """SELECT name FROM sqlite_schema
               WHERE type = 'table' AND name != 'meta' AND name NOT GLOB 'sqlite_*'"""
        ).fetchall():
            sql.execute(f'DELETE FROM "{table}"')
        sql.execute("DELETE FROM meta WHERE key NOT IN ('revision', 'epoch')")
        sql.execute(
            "INSERT INTO meta VALUES ('tombstone_key', randomblob(?)), ('emptied_at', ?)",
            (KEY_BYTES, time.time()),
        )
    return Forgotten(memories=count)


def edit(parts: Parts, id: str, text: str) -> None:
    """The message keeps its id, date, pin and retrievals; its old text is forgotten."""
    text = checked_text(text)
    if parts.log.get(id).text != text:
        with _erasure(parts, lambda: [parts.log.get(id)], kept=text) as erasure:
            erasure.correct(text)


def rewrite(parts: Parts, texts: Mapping[int, str]) -> None:
    """Gives messages, by `seq`, the text that an erasure left them in another copy of the file."""
    with _erasure(parts, list) as erasure:
        erasure.rewrite(texts)


def redact_imported(parts: Parts, forgotten: Sequence[LoggedMessage], after: int) -> None:
    """An import met forgotten messages again, and may have stored new replies that repeat them."""
    rowless = [message.model_copy(update={"seq": after, "position": 0}) for message in forgotten]
    with _erasure(parts, lambda: rowless) as erasure:
        erasure.redact()


class _Erasure:
    def __init__(
        self,
        parts: Parts,
        sql: sqlite3.Connection,
        messages: Sequence[LoggedMessage],
        redaction: Redaction,
        tombstones: bool,
    ) -> None:
        self.messages = messages
        self.to_encode: list[LoggedMessage] = []
        self._parts = parts
        self._sql = sql
        self._redaction = redaction
        self._tombstones = Tombstones(parts.db, parts.settings.zone)
        self._buries = tombstones

    def delete(self) -> Forgotten:
        replies = self.redact()
        self._delete(self.messages)
        return Forgotten(memories=len(self.messages), redacted_replies=replies)

    def correct(self, text: str) -> None:
        self.redact()
        now, (message,) = self._parts.clock().timestamp(), self.messages
        self._sql.execute("UPDATE messages SET edited_at = ? WHERE seq = ?", (now, message.seq))
        self._sql.execute("DELETE FROM experiences WHERE seq = ?", (message.seq,))
        self.rewrite({message.seq: text})

    def redact(self) -> int:
        """Says how many messages went or changed."""
        redaction, sql = self._redaction, self._sql
        for key, records in redaction.turns.items():
            update = "UPDATE turns SET inspection = ?, deliberation = ? WHERE key = ?"
            sql.execute(update, (*records, key))
        for key, body in redaction.workspace.items():
            if body is None:
                sql.execute("DELETE FROM workspace WHERE key = ?", (key,))
            else:
                sql.execute("UPDATE workspace SET body = ? WHERE key = ?", (body, key))
        self._delete(redaction.answers)
        self.rewrite(redaction.texts)
        return len(redaction.answers) + len(redaction.texts)

    def rewrite(self, texts: Mapping[int, str]) -> None:
        log = self._parts.log
        self._tombstones.bury(log.by_seq(texts), with_ids=False)
        self._remove_derived(list(texts))
        self._sql.executemany(
            "UPDATE messages SET text = ? WHERE seq = ?", [(t, seq) for seq, t in texts.items()]
        )
        current = log.unchanged(log.by_seq(texts))  # a superseded message stays out of recall
        self._parts.intake.admit(current)
        self.to_encode += current

    def close_if_empty(self, conversations: Iterable[str]) -> None:
        """So that not even its name stays."""
        for name in conversations:
            if not self._parts.db.value("SELECT 1 FROM messages WHERE conversation = ?", (name,)):
                for table in ("turns", "openings", "workspace"):
                    self._sql.execute(f"DELETE FROM {table} WHERE conversation = ?", (name,))

    def _delete(self, messages: Sequence[LoggedMessage]) -> None:
        if self._buries:
            self._tombstones.bury(messages, with_ids=True)
        self._remove_derived(seqs := [message.seq for message in messages])
        self._sql.execute(f"DELETE FROM messages WHERE seq IN {EACH}", (each(seqs),))

    def _remove_derived(self, seqs: list[int]) -> None:
        """Whatever is made from messages is removed here, while their rows still exist."""
        self._parts.intake.withdraw(seqs)
        self._parts.index.remove(seqs)
        self._parts.file.titles.drop_quoting(seqs)


@contextmanager
def _erasure(
    parts: Parts,
    select: Callable[[], Iterable[LoggedMessage]],
    *,
    kept: str = "",
    tombstones: bool = True,
) -> Iterator[_Erasure]:
    """The slow part, judging sentences, is done before the file is locked.

    If it was written to meanwhile, only the new texts are judged under the lock.
    """
    version = parts.db.version()
    echoes = Echoes(parts, select(), kept)
    redaction = Redaction(parts, echoes)
    with _wiped_after(parts) as sql:
        if parts.db.version() != version:
            if (current := Echoes(parts, select(), kept)).forgotten != echoes.forgotten:
                echoes = current
            redaction = Redaction(parts, echoes)
        yield (erasure := _Erasure(parts, sql, echoes.forgotten, redaction, tombstones))
    parts.intake.encode(erasure.to_encode)


@contextmanager
def _wiped_after(parts: Parts) -> Iterator[sqlite3.Connection]:
    with parts.db.write() as sql:
        yield sql
        parts.db.invalidate()
        parts.db.schedule_wipe()
    try:
        parts.db.wipe()
    except StorageError as error:
        raise type(error)(
            f"The change is made, but the old bytes are not wiped yet. {error} "
            "NCA wipes them when it next opens the file."
        ) from error
