"""Turns as rows: opened with their message, closed with their reply, one at a time."""

import json
import sqlite3
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from nca.memory_store.errors import ConflictError, NotFoundError
from nca.memory_store.records import LoggedMessage, Message, Record
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.log import new_id

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

LEASE_SECONDS = 8

TurnState = Literal["open", "done", "failed", "superseded"]


class TurnRow(Record):
    """`message` and `reply` are None once forgotten, and `reply` until it is spoken."""

    key: int
    id: str
    conversation: str
    number: int
    parent: int | None
    state: TurnState
    message: LoggedMessage | None
    reply: LoggedMessage | None
    inspection: dict[str, Any] | None
    deliberation: dict[str, Any] | None


class Turns:
    def __init__(self, parts: "Parts") -> None:
        self._parts = parts
        self._db = parts.db

    def open(self, message: Message, runner: str, *, redo: bool = False) -> TurnRow | None:
        """The turn, open for `runner` or already done. None while the conversation is busy.

        A repeated `message.id` retries a failed turn, and with `redo` a finished one.
        """
        with self._db.write() as sql:
            running = "conversation = ? AND state = 'open'"
            # The runner asks again if it never heard the answer.
            if own := self._one(f"{running} AND runner = ?", message.conversation, runner):
                self.renew(own.key, runner)
                return self.get(own.key)
            known = self._one("id = ? AND conversation = ?", message.id, message.conversation)
            if known and (known.message is None or known.message.text != message.text):
                raise _reused(known.id)
            if known and known.state == "superseded":
                raise ConflictError(f"The turn {known.id!r} was replaced by a later edit.")
            if known and known.state == "done" and not redo:
                return known
            last = self._one(running, message.conversation)
            if last and last.state == "open":
                return None
            if last:
                sql.execute("UPDATE turns SET state = 'failed' WHERE key = ?", (last.key,))
            key = known.key if known else self._insert(message)
            if known and known.reply:
                self.withdraw([known.reply.seq])
            sql.execute(
                """UPDATE turns SET state = 'open', reply = NULL, deliberation = NULL,
                                    runner = ?, leased_until = ? WHERE key = ?""",
                (runner, time.time() + LEASE_SECONDS, key),
            )
            return self.get(key)

    def renew(self, key: int, runner: str) -> bool:
        """False if the turn is no longer ours, or its message has been forgotten."""
        with self._db.write() as sql:
            renewed = sql.execute(
                """UPDATE turns SET leased_until = ?
                   WHERE key = ? AND runner = ? AND message IS NOT NULL""",
                (time.time() + LEASE_SECONDS, key, runner),
            )
            return bool(renewed.rowcount)

    def close(
        self,
        key: int,
        runner: str,
        state: Literal["done", "failed"],
        *,
        reply: Message | None,
        inspection: Record | None,
        sources: Iterable[str],
    ) -> TurnRow | None:
        """`sources` are the ids of what was in the prompt. None if the turn is no longer ours."""
        with self._db.write() as sql:
            if not self._one("key = ? AND runner = ? AND state = 'open'", key, runner):
                return None
            spoken = self._parts.log.append(reply)[0] if reply else None
            self._parts.intake.admit([spoken] if spoken else [])
            sql.execute(
                "UPDATE turns SET state = ?, reply = ?, inspection = ? WHERE key = ?",
                (state, spoken and spoken.seq, inspection and inspection.model_dump_json(), key),
            )
            sql.execute(
                f"""INSERT OR IGNORE INTO turn_sources
                    SELECT ?, seq FROM messages WHERE id IN {EACH}""",
                (key, each(sources)),
            )
            return self.get(key)

    def is_done_by(self, key: int, runner: str) -> bool:
        find = "SELECT 1 FROM turns WHERE key = ? AND runner = ? AND state = 'done'"
        return bool(self._db.value(find, (key, runner)))

    def has_successor(self, key: int) -> bool:
        find = "SELECT 1 FROM turns WHERE parent = ? AND state != 'superseded'"
        return bool(self._db.value(find, (key,)))

    def set_inspection(self, key: int, inspection: Record) -> None:
        with self._db.write() as sql:
            sql.execute(
                "UPDATE turns SET inspection = ? WHERE key = ?", (inspection.model_dump_json(), key)
            )

    def set_deliberation(self, key: int, deliberation: Record) -> None:
        with self._db.write() as sql:
            sql.execute(
                "UPDATE turns SET deliberation = ? WHERE key = ?",
                (deliberation.model_dump_json(), key),
            )

    def supersede_from(self, turn: TurnRow) -> None:
        """An edit replaces a turn and all that followed it. They leave recall and facts."""
        since = "conversation = ? AND key >= ? AND state != 'superseded'"
        with self._db.write() as sql:
            replaced = self._select(since, turn.conversation, turn.key)
            said = [m.seq for row in replaced for m in (row.message, row.reply) if m]
            results = sql.execute(
                "SELECT seq FROM messages WHERE conversation = ? AND role = 'tool' AND seq > ?",
                (turn.conversation, min(said, default=None)),
            )
            self.withdraw([*said, *(seq for (seq,) in results)])
            sql.execute(
                f"UPDATE turns SET state = 'superseded' WHERE {since}",
                (turn.conversation, turn.key),
            )

    def withdraw(self, seqs: list[int]) -> None:
        """Replaced messages stay in the log, and leave recall and facts."""
        with self._db.write() as sql:
            self._parts.workspace.scratchpads.drop_lines_from(self._parts.log.by_seq(seqs))
            self._parts.index.remove(seqs)
            self._parts.intake.withdraw(seqs)
            sql.execute(f"DELETE FROM work WHERE seq IN {EACH}", (each(seqs),))
            sql.execute(f"UPDATE messages SET superseded = 1 WHERE seq IN {EACH}", (each(seqs),))

    def get(self, key: int | None) -> TurnRow | None:
        return self._one("key = ?", key)

    def find(self, id: str, conversation: str | None = None) -> TurnRow:
        """The newest with that id, where a caller has used one id in several conversations."""
        if turn := self._one("id = ? AND coalesce(conversation = ?, 1)", id, conversation):
            return turn
        raise NotFoundError(f"No turn has the id {id!r}.")

    def of_messages(self, seqs: Iterable[int]) -> list[TurnRow]:
        """The turns that these messages opened or answered."""
        wanted = each(seqs)
        return self._select(f"message IN {EACH} OR reply IN {EACH} ORDER BY key", wanted, wanted)

    def reasoning_behind(self, reply: int) -> str:
        """What the model thought before it spoke, and never what was written afterwards."""
        # Format 6 did not mark that, and only a full turn reasoned first.
        reasoning = self._db.value(
            """SELECT deliberation ->> 'reasoning' FROM turns WHERE reply = ?
               AND NOT coalesce(deliberation ->> 'written_afterwards',
                                inspection ->> '$.plan.arousal' != 'full', 1)""",
            (reply,),
        )
        return reasoning if isinstance(reasoning, str) else ""

    def recent(self, conversation: str, limit: int) -> list[TurnRow]:
        """Oldest first."""
        return self._select(
            "conversation = ? AND state != 'superseded' ORDER BY key DESC LIMIT ?",
            conversation,
            limit,
        )[::-1]

    def _insert(self, message: Message) -> int:
        logged, is_new = self._parts.log.append(message)
        if is_new:
            self._parts.intake.admit([logged])
        elif logged.text != message.text:
            raise _reused(message.id)
        parent = next(iter(self.recent(message.conversation, 1)), None)
        key = self._db.value(
            """INSERT INTO turns (id, conversation, number, parent, state, message)
               VALUES (?, ?, ?, ?, 'open', ?) RETURNING key""",
            (
                message.id or new_id(),
                message.conversation,
                parent.number + 1 if parent else 1,
                parent and parent.key,
                logged.seq,
            ),
        )
        return int(key)

    def _one(self, where: str, *parameters: object) -> TurnRow | None:
        return next(iter(self._select(f"{where} ORDER BY key DESC LIMIT 1", *parameters)), None)

    def _select(self, where: str, *parameters: object) -> list[TurnRow]:
        rows = self._db.read(f"SELECT * FROM turns WHERE {where}", parameters)
        seqs = [seq for row in rows for seq in (row["message"], row["reply"]) if seq]
        messages = {m.seq: m for m in self._parts.log.by_seq(seqs)} if seqs else {}
        return [_turn(row, messages) for row in rows]


def _turn(row: sqlite3.Row, messages: dict[int, LoggedMessage]) -> TurnRow:
    abandoned = row["state"] == "open" and row["leased_until"] < time.time()
    return TurnRow(
        **{name: row[name] for name in ("key", "id", "conversation", "number", "parent")},
        state="failed" if abandoned else row["state"],
        message=messages.get(row["message"]),
        reply=messages.get(row["reply"]),
        inspection=json.loads(row["inspection"] or "null"),
        deliberation=json.loads(row["deliberation"] or "null"),
    )


def _reused(id: str | None) -> ConflictError:
    return ConflictError(f"The id {id!r} already belongs to another message. Use a new id.")
