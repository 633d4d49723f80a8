"""The table of turns. An open turn is leased to whoever runs it, so that a crash frees it."""

import sqlite3
import time
from collections.abc import Iterable, Iterator
from math import inf
from typing import Any, Literal, NamedTuple

from pydantic_core import from_json, to_json

from nca.memory_store.errors import NotFoundError
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.ids import new_id
from nca.memory_store.storage.log import Log, Selection
from nca.memory_store.storage.turn_sources import TurnSources

LEASE_SECONDS = 8
PAGE = 200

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


class TurnLink(NamedTuple):
    """A turn's key, and the `seq` of its message and of its reply."""

    key: int
    message: int | None
    reply: int | None


class PortableTurn(NamedTuple):
    """A turn that names its parent and its messages by their ids, which hold in any file."""

    id: str
    conversation: str
    number: int
    state: TurnState
    parent: str | None
    message: str | None
    reply: str | None
    sources: tuple[str, ...]
    inspection: dict[str, Any] | None
    deliberation: dict[str, Any] | None


class TurnTable:
    """Its writes touch no message: opening, closing and replacing a turn are built on it."""

    def __init__(self, db: Database, log: Log) -> None:
        self._db = db
        self._log = log
        self._sources = TurnSources(db)

    def insert(self, message: LoggedMessage) -> int:
        """A turn for a logged message, after the last of its conversation. Gives its key."""
        with self._db.write():
            last = self._db.read(
                """SELECT key, number FROM turns WHERE conversation = ? AND state != 'superseded'
                   ORDER BY key DESC LIMIT 1""",
                (message.conversation,),
            )
            parent, number = last[0] if last else (None, 0)
            id = message.source_id or new_id()
            key = self._db.value(
                """INSERT INTO turns (id, conversation, number, parent, state, message)
                   VALUES (?, ?, ?, ?, 'open', ?) RETURNING key""",
                (id, message.conversation, number + 1, parent, message.seq),
            )
        return int(key)

    def start(self, key: int, runner: str) -> None:
        """Leases it to `runner`, and drops what an earlier try left."""
        self._update(
            key,
            "state = 'open', reply = NULL, deliberation = NULL, runner = ?, leased_until = ?",
            *(runner, time.time() + LEASE_SECONDS),
        )

    def finish(
        self,
        key: int,
        state: Literal["done", "failed"],
        reply: LoggedMessage | None,
        inspection: str | None,
        sources: Iterable[str],
    ) -> None:
        """`inspection` is JSON, and `sources` are the ids of the messages in its prompt."""
        with self._db.write():
            values = (state, reply and reply.seq, inspection)
            self._update(key, "state = ?, reply = ?, inspection = ?", *values)
            self._sources.add(key, sources)

    def fail(self, key: int) -> None:
        self._update(key, "state = 'failed'")

    def mark_superseded_from(self, turn: TurnRow) -> list[int]:
        """It and all that followed it. Gives the `seq` of their messages and tool results."""
        since = "conversation = ? AND key >= ? AND state != 'superseded'"
        with self._db.write() as sql:
            replaced = self._select(since, turn.conversation, turn.key)
            sql.execute(
                f"UPDATE turns SET state = 'superseded' WHERE {since}",
                (turn.conversation, turn.key),
            )
            said = [m.seq for row in replaced for m in (row.message, row.reply) if m]
            results = self._log.seqs(Selection(turn.conversation, "tool", superseded=None))
        return [*said, *(seq for seq in results if said and seq > min(said))]

    def delete_conversation(self, conversation: str) -> None:
        with self._db.write() as sql:
            sql.execute("DELETE FROM turns WHERE conversation = ?", (conversation,))

    def running(self, conversation: str, runner: str | None = None) -> TurnRow | None:
        """Its turn that was never closed. The state is "failed" if the lease has run out."""
        where = "conversation = ? AND state = 'open' AND coalesce(runner = ?, ? IS NULL)"
        return self._one(where, conversation, runner, runner)

    def is_run_by(self, key: int, runner: str) -> bool:
        find = "SELECT 1 FROM turns WHERE key = ? AND runner = ? AND state = 'open'"
        return bool(self._db.value(find, (key, runner)))

    def renew(self, key: int, runner: str) -> bool:
        """False if the turn is no longer ours, or its message has been forgotten."""
        with self._db.write() as sql:
            renewed = sql.execute(
                """UPDATE turns SET leased_until = ?
                   WHERE key = ? AND runner = ? AND message IS NOT NULL""",
                (time.time() + LEASE_SECONDS, key, runner),
            )
            return bool(renewed.rowcount)

    def is_done_by(self, key: int, runner: str) -> bool:
        find = "SELECT 1 FROM turns WHERE key = ? AND runner = ? AND state = 'done'"
        return bool(self._db.value(find, (key, runner)))

    def progress_of(self, key: int) -> tuple[object, ...]:
        """It changes whenever the turn is closed or tried again."""
        rows = self._db.read("SELECT runner, state FROM turns WHERE key = ?", (key,))
        return tuple(rows[0]) if rows else ()

    def has_successor(self, key: int) -> bool:
        find = "SELECT 1 FROM turns WHERE parent = ? AND state != 'superseded'"
        return bool(self._db.value(find, (key,)))

    def set_inspection(self, key: int, inspection: str) -> None:
        self._update(key, "inspection = ?", inspection)

    def set_deliberation(self, key: int, deliberation: str) -> None:
        self._update(key, "deliberation = ?", deliberation)

    def records(self, key: int) -> tuple[str | None, str | None]:
        """Its inspection and its deliberation, as the JSON that is stored."""
        (row,) = self._db.read("SELECT inspection, deliberation FROM turns WHERE key = ?", (key,))
        return row[0], row[1]

    def set_records(self, key: int, inspection: str | None, deliberation: str | None) -> None:
        self._update(key, "inspection = ?, deliberation = ?", inspection, deliberation)

    def get(self, key: int | None) -> TurnRow | None:
        return self._one("key = ?", key)

    def with_id(self, id: str | None, conversation: str) -> TurnRow | None:
        return self._one("id = ? AND conversation = ?", id, conversation)

    def find(self, id: str, conversation: str | None = None) -> TurnRow:
        """The newest with that id, where a caller has used one id in several conversations."""
        if turn := self._one("id = ? AND coalesce(conversation = ?, 1)", id, conversation):
            return turn
        raise NotFoundError(f"No turn has the id {id!r}.")

    def of_messages(self, seqs: Iterable[int]) -> list[TurnRow]:
        """The turns that these messages opened or answered."""
        wanted = each(seqs)
        return self._select(f"message IN {EACH} OR reply IN {EACH} ORDER BY key", wanted, wanted)

    def cues_of(self, seqs: Iterable[int]) -> list[object]:
        """From the inspection of each of those turns that had any."""
        wanted = each(seqs)
        rows = self._db.read(
            f"""SELECT inspection -> 'cues' FROM turns WHERE (message IN {EACH} OR reply IN {EACH})
                AND iif(json_valid(inspection), json_array_length(inspection, '$.cues'), 0)
                ORDER BY key""",
            (wanted, wanted),
        )
        return [from_json(cues) for (cues,) in rows]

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

    def recent(self, conversation: str, limit: int, before: float = inf) -> list[TurnRow]:
        """Oldest first. `before` is a key."""
        return self._select(
            "conversation = ? AND key < ? AND state != 'superseded' ORDER BY key DESC LIMIT ?",
            *(conversation, before, limit),
        )[::-1]

    def latest_inspected(self, limit: int) -> list[TurnRow]:
        """Those of the newest turns that have an inspection, newest first."""
        newest = "SELECT key FROM turns ORDER BY key DESC LIMIT ?"
        where = f"key IN ({newest}) AND inspection IS NOT NULL ORDER BY key DESC"
        return self._select(where, limit)

    def last_inspection(self) -> dict[str, Any] | None:
        turn = self._one("inspection IS NOT NULL")
        return turn.inspection if turn else None

    def earliest(self, ids: Iterable[str], conversation: str) -> TurnRow | None:
        where = f"id IN {EACH} AND conversation = ? ORDER BY key LIMIT 1"
        return next(iter(self._select(where, each(ids), conversation)), None)

    def links(self, seqs: Iterable[int]) -> list[TurnLink]:
        """Of the turns that these messages opened or answered, oldest first."""
        wanted = each(seqs)
        find = f"SELECT key, message, reply FROM turns WHERE message IN {EACH} OR reply IN {EACH}"
        return sorted(map(TurnLink._make, self._db.read(find, (wanted, wanted))))

    def that_saw(self, seq: int) -> list[TurnLink]:
        """The turns that had this message in their prompt."""
        find = f"SELECT key, message, reply FROM turns WHERE key IN {EACH}"
        rows = self._db.read(find, (each(self._sources.turns_with(seq)),))
        return list(map(TurnLink._make, rows))

    def open_conversations(self) -> set[str]:
        rows = self._db.read("SELECT conversation FROM turns WHERE state = 'open'")
        return {name for (name,) in rows}

    def has_conversation(self, name: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM turns WHERE conversation = ?", (name,)))

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM turns"))

    def dump(self) -> Iterator[PortableTurn]:
        last = 0
        while rows := self._db.read(
            """SELECT key, id, conversation, number, state, inspection, deliberation,
                      (SELECT id FROM turns AS earlier WHERE earlier.key = turns.parent) AS parent,
                      (SELECT id FROM message_headers WHERE seq = turns.message) AS message,
                      (SELECT id FROM message_headers WHERE seq = turns.reply) AS reply
               FROM turns WHERE key > ? ORDER BY key LIMIT ?""",
            (last, PAGE),
        ):
            for row in rows:
                fields = dict(row)
                last = fields.pop("key")
                fields["sources"] = self._sources.of(last)
                for name in ("inspection", "deliberation"):
                    fields[name] = from_json(row[name] or "null")
                yield PortableTurn(**fields)

    def restore(self, turn: PortableTurn) -> bool:
        """False if its message or its reply is not in the log. It must not be here already."""
        with self._db.write():
            named = {id for id in (turn.message, turn.reply) if id}
            if named - (seqs := self._log.seqs_of(named)).keys():
                return False
            parent = self.with_id(turn.parent, turn.conversation)
            records = (turn.inspection, turn.deliberation)
            key = self._db.value(
                """INSERT INTO turns (id, conversation, number, state, parent, message, reply,
                                      inspection, deliberation)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING key""",
                (
                    *(turn.id, turn.conversation, turn.number, turn.state, parent and parent.key),
                    *(seqs.get(turn.message or ""), seqs.get(turn.reply or "")),
                    *(None if record is None else to_json(record).decode() for record in records),
                ),
            )
            self._sources.add_alone(key, turn.sources)
        return True

    def _update(self, key: int, change: str, *values: object) -> None:
        with self._db.write() as sql:
            sql.execute(f"UPDATE turns SET {change} WHERE key = ?", (*values, key))

    def _one(self, where: str, *parameters: object) -> TurnRow | None:
        return next(iter(self._select(f"{where} ORDER BY key DESC LIMIT 1", *parameters)), None)

    def _select(self, where: str, *parameters: object) -> list[TurnRow]:
        rows = self._db.read(f"SELECT * FROM turns WHERE {where}", parameters)
        seqs = [seq for row in rows for seq in (row["message"], row["reply"]) if seq]
        messages = {m.seq: m for m in self._log.by_seq(seqs)} if seqs else {}
        return [_turn(row, messages) for row in rows]


def _turn(row: sqlite3.Row, messages: dict[int, LoggedMessage]) -> TurnRow:
    abandoned = row["state"] == "open" and row["leased_until"] < time.time()
    return TurnRow(
        **{name: row[name] for name in ("key", "id", "conversation", "number", "parent")},
        state="failed" if abandoned else row["state"],
        message=messages.get(row["message"]),
        reply=messages.get(row["reply"]),
        inspection=from_json(row["inspection"] or "null"),
        deliberation=from_json(row["deliberation"] or "null"),
    )
