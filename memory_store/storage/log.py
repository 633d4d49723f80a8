"""The messages themselves, from which all else is derived."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from nca.memory_store.clock import DAY, Clock, from_seconds, in_zone, offset_seconds
from nca.memory_store.errors import NotFoundError
from nca.memory_store.records import LoggedMessage, Message, Role
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.cursors import cursor_at, place_of
from nca.memory_store.storage.database import EACH, Database, each, salvage
from nca.memory_store.storage.disk import check_room
from nca.memory_store.storage.ids import new_id
from nca.memory_store.storage.scope import Scope, add_tags
from nca.memory_store.storage.tally import Tally, tally

_SPOKEN = "role != 'tool' AND NOT superseded"


class LogEntry(NamedTuple):
    """A message, with what has happened to it since it was said."""

    message: LoggedMessage
    recorded_at: datetime
    edited_at: datetime | None
    pinned: bool
    superseded: bool


class ConversationSpan(NamedTuple):
    name: str
    messages: int
    first_at: datetime
    last_at: datetime


@dataclass(frozen=True)
class Selection:
    """The messages that pass every test given. Times must be aware."""

    conversation: str | None = None
    role: Role | None = None
    since: datetime | None = None
    before: datetime | None = None
    pinned: bool | None = None
    # None takes both the current messages and the superseded.
    superseded: bool | None = False

    def sql(self) -> tuple[str, list[object]]:
        tests = {
            "conversation = ?": self.conversation,
            "role = ?": self.role,
            "said_at >= ?": self.since and self.since.timestamp(),
            "said_at < ?": self.before and self.before.timestamp(),
            "pinned = ?": self.pinned,
            "superseded = ?": self.superseded,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        return " AND ".join(given) or "1", list(given.values())


CURRENT = Selection()
EVERYTHING = Selection(superseded=None)


class Log:
    """It finds no message outside its `scope`. Its writes touch nothing that is derived."""

    def __init__(self, db: Database, clock: Clock, settings: MemorySettings, scope: Scope) -> None:
        self.scope = scope
        self._db = db
        self._clock = clock
        self._zone = settings.zone
        self._disk = settings.disk

    # Writing

    def append(self, message: Message, id: str | None = None) -> tuple[LoggedMessage, bool]:
        """The stored message, and whether it is new. `id` restores an exported one."""
        now = self._clock()
        at = in_zone(message.at or now, self._zone)
        with self._db.write() as sql:
            if known := self.find(message, id):
                return known, False
            if message.role == "user":
                check_room(self._db.path, self._disk)
            (row,) = sql.execute(
                """INSERT INTO messages (id, source_id, conversation, position, role, speaker,
                                         said_at, utc_offset, recorded_at, text, metadata)
                   SELECT :id, :source_id, :conversation, coalesce(max(position), 0) + 1, :role,
                          :speaker, :said_at, :utc_offset, :recorded_at, :text, :metadata
                   FROM messages WHERE conversation = :conversation
                   RETURNING *""",
                {
                    **message.model_dump(include={"conversation", "role", "speaker", "text"}),
                    "id": id or new_id(),
                    "source_id": message.id,
                    "said_at": at.timestamp(),
                    "utc_offset": offset_seconds(at),
                    "recorded_at": now.timestamp(),
                    "metadata": json.dumps(message.metadata) if message.metadata else None,
                },
            ).fetchall()
            if message.metadata:
                add_tags(self._db, row["seq"], message.metadata)
        return _message(row), True

    def replace(self, old: LoggedMessage, message: Message) -> LoggedMessage:
        """Appends a message that takes over the source id and the position of `old`."""
        with self._db.write():
            self._update([old.seq], "source_id = NULL")
            new, _ = self.append(message)
            # By way of 0, since no two may share a position.
            for position, seq in ((0, old.seq), (old.position, new.seq), (new.position, old.seq)):
                self._update([seq], "position = ?", position)
        return new.model_copy(update={"position": old.position})

    def set_texts(self, texts: Mapping[int, str]) -> None:
        with self._db.write() as sql:
            sql.executemany("UPDATE messages SET text = ?2 WHERE seq = ?1", texts.items())

    def mark_edited(self, seq: int) -> None:
        self._update([seq], "edited_at = ?", self._clock().timestamp())

    def set_pinned(self, seq: int, pinned: bool) -> None:
        with self._db.write() as sql:
            change = "UPDATE messages SET pinned = ?1 WHERE seq = ?2 AND pinned != ?1"
            if sql.execute(change, (pinned, seq)).rowcount:
                self._db.invalidate()

    def set_superseded(self, seqs: Iterable[int], superseded: bool = True) -> None:
        self._update(seqs, "superseded = ?", superseded)

    def restore_history(
        self,
        seq: int,
        *,
        position: int,
        recorded_at: datetime | None,
        edited_at: datetime | None,
        pinned: bool,
        superseded: bool,
    ) -> None:
        """Gives a message that was just appended what an export says of it."""
        times = (at and in_zone(at, self._zone).timestamp() for at in (recorded_at, edited_at))
        self._update(
            [seq],
            """recorded_at = coalesce(?, recorded_at), edited_at = ?, position = ?, pinned = ?,
               superseded = ?""",
            *(*times, position, pinned, superseded),
        )

    def put_back(self, seq: int, *, superseded: bool, source_id: str | None, position: int) -> None:
        """Nothing changes if another message has taken the source id or the position since."""
        with self._db.write() as sql:
            sql.execute(
                """UPDATE OR IGNORE messages SET superseded = ?, source_id = ?, position = ?
                   WHERE seq = ?""",
                (superseded, source_id, position, seq),
            )

    def fill_offsets(self, up_to: int, limit: int) -> list[int]:
        """Format 6 kept no UTC offsets. Sets them for the newest messages up to a `seq`."""
        with self._db.write() as sql:
            find = "SELECT seq, said_at FROM messages WHERE seq <= ? ORDER BY seq DESC LIMIT ?"
            rows = self._db.read(find, (up_to, limit))
            sql.executemany(
                "UPDATE messages SET utc_offset = ? WHERE seq = ?",
                [(offset_seconds(in_zone(from_seconds(at), self._zone)), seq) for seq, at in rows],
            )
        return [seq for seq, _ in rows]

    def delete(self, seqs: Iterable[int]) -> None:
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM messages WHERE seq IN {EACH}", (each(seqs),))

    # By key

    def find(self, message: Message, id: str | None = None) -> LoggedMessage | None:
        """What is stored under the message's source id, or under `id`."""
        found = self._select(
            "(id = ? OR (conversation = ? AND source_id = ?))", id, message.conversation, message.id
        )
        return found[0] if found else None

    def get(self, id: str) -> LoggedMessage:
        if found := self.by_id([id]):
            return found[0]
        raise NotFoundError(f"No memory has the id {id!r}.")

    def by_id(self, ids: Iterable[str]) -> list[LoggedMessage]:
        return self._select(f"id IN {EACH} ORDER BY seq", each(ids))

    def by_seq(self, seqs: Iterable[int]) -> list[LoggedMessage]:
        """Those that still exist, in the order they were stored."""
        return self._select(f"seq IN {EACH} ORDER BY seq", each(seqs))

    def seqs_of(self, ids: Iterable[str]) -> dict[str, int]:
        return dict(self._rows("id, seq", f"id IN {EACH}", each(ids)))

    def texts(self, seqs: Iterable[int], characters: int | None = None) -> dict[int, str]:
        """In the order stored. With `characters`, only the start of each."""
        text = "text" if characters is None else f"substr(text, 1, {characters:d})"
        rows = self._rows(f"seq, {text}", f"seq IN {EACH} ORDER BY seq", each(seqs))
        return dict(rows)

    def entries(self, seqs: Iterable[int]) -> list[LogEntry]:
        return self._entries(f"seq IN {EACH} ORDER BY seq", each(seqs))

    def entries_after(self, seq: int, limit: int) -> list[LogEntry]:
        """In the order stored, the superseded too."""
        return self._entries("seq > ? ORDER BY seq LIMIT ?", seq, limit)

    def unchanged(self, messages: Iterable[LoggedMessage]) -> list[LoggedMessage]:
        """Those not forgotten, edited or superseded since they were read."""
        read = {message.seq: message for message in messages}
        current = self._select(f"seq IN {EACH} AND NOT superseded ORDER BY seq", each(read))
        return [message for message in current if message == read[message.seq]]

    def is_edited(self, message: LoggedMessage) -> bool:
        return bool(self._db.value("SELECT edited_at FROM messages WHERE seq = ?", (message.seq,)))

    # By selection and by time

    def messages(self, selection: Selection = CURRENT) -> list[LoggedMessage]:
        """In the order stored."""
        where, values = selection.sql()
        return self._select(f"{where} ORDER BY seq", *values)

    def seqs(self, selection: Selection = CURRENT) -> list[int]:
        """In the order stored."""
        where, values = selection.sql()
        return [seq for (seq,) in self._rows("seq", f"{where} ORDER BY seq", *values)]

    def newest_texts(self, selection: Selection = CURRENT) -> dict[int, str]:
        """By `seq`, the last said first. Much quicker than whole messages."""
        where, values = selection.sql()
        rows = self._rows("seq, text", f"{where} ORDER BY said_at DESC, seq DESC", *values)
        return dict(rows)

    def texts_with_digits(self, numbers: Iterable[str], selection: Selection) -> dict[int, str]:
        """By `seq`, those with the digits of any of these in order, whatever stands between."""
        where, values = selection.sql()
        patterns = [f"*{'*'.join(number)}*" for number in numbers]
        has_one = " OR ".join(["text GLOB ?"] * len(patterns))
        return dict(self._rows("seq, text", f"({has_one}) AND {where}", *patterns, *values))

    def known_texts(self, texts: Iterable[str], selection: Selection = CURRENT) -> set[str]:
        """Those that are the whole text of some message."""
        where, values = selection.sql()
        rows = self._rows("text", f"{where} AND text IN {EACH}", *values, each(texts))
        return {text for (text,) in rows}

    def page(
        self, selection: Selection, limit: int, cursor: str | None = None
    ) -> tuple[list[LogEntry], str | None]:
        """The last said first, and the cursor of the next page if there is one."""
        where, values = selection.sql()
        rows = self._rows(
            "*",
            f"{where} AND (said_at, seq) < (?, ?) ORDER BY said_at DESC, seq DESC LIMIT ?",
            *(*values, *place_of(cursor), limit + 1),
        )
        last = rows[limit - 1] if len(rows) > limit else None
        following = cursor_at(last["said_at"], last["seq"]) if last else None
        return list(map(_entry, rows[:limit])), following

    def on_day(self, day: date) -> list[LoggedMessage]:
        """By the clock where each was said, oldest first."""
        start, length = datetime.combine(day, time(), UTC).timestamp(), DAY.total_seconds()
        return self._select(
            """said_at BETWEEN ?1 - ?2 AND ?1 + 2 * ?2 AND NOT superseded
               AND said_at + utc_offset >= ?1 AND said_at + utc_offset < ?1 + ?2
               ORDER BY said_at, seq""",
            start,
            length,
        )

    def days(self) -> list[date]:
        """Those on which anything was said, oldest first."""
        rows = self._rows("DISTINCT date(said_at + utc_offset, 'unixepoch')", "1 ORDER BY 1")
        return [date.fromisoformat(day) for (day,) in rows]

    # By conversation

    def conversations(self, *, with_superseded: bool = False) -> list[ConversationSpan]:
        """The one last spoken in comes first."""
        rows = self._rows(
            "conversation, count(*), min(said_at), max(said_at) AS last",
            "(? OR NOT superseded) GROUP BY conversation ORDER BY last DESC, conversation",
            with_superseded,
        )
        return [
            ConversationSpan(name, count, from_seconds(first), from_seconds(last))
            for name, count, first, last in rows
        ]

    def has_conversation(self, name: str) -> bool:
        return bool(self._rows("1", "conversation = ? LIMIT 1", name))

    def conversations_saying(self, word: str) -> set[str]:
        """Those with a message that holds it, in any case."""
        # LIKE would ignore the case of ASCII letters only.
        classes = (f"[{c}{c.swapcase()[0]}]" if c.isalpha() or c in "*?[" else c for c in word)
        pattern = f"*{''.join(classes)}*"
        rows = self._rows("DISTINCT conversation", "NOT superseded AND text GLOB ?", pattern)
        return {name for (name,) in rows}

    def opening_seqs(self, conversation: str, limit: int) -> list[int]:
        """Its first messages. Superseded ones count only where too few others are left."""
        first = "conversation = ? ORDER BY superseded, position LIMIT ?"
        return [seq for (seq,) in self._rows("seq", first, conversation, limit)]

    def opening_words(self, conversation: str, limit: int, characters: int) -> list[str]:
        """The start of each of the user's first messages in it."""
        rows = self._rows(
            f"substr(ltrim(text), 1, {characters:d})",
            "conversation = ? AND role = 'user' AND NOT superseded ORDER BY position LIMIT ?",
            *(conversation, limit),
        )
        return [text for (text,) in rows]

    def neighbours(self, message: LoggedMessage) -> tuple[str | None, str | None]:
        """The ids of the current messages just before and after it, of any role."""

        def nearest(side: str) -> str | None:
            where = f"conversation = ? AND NOT superseded AND position {side} LIMIT 1"
            rows = self._rows("id", where, message.conversation, message.position)
            return rows[0]["id"] if rows else None

        return nearest("< ? ORDER BY position DESC"), nearest("> ? ORDER BY position")

    def speakers_around(self, message: LoggedMessage, distance: int) -> list[str]:
        """Who spoke within so many positions of it: each by name, or else by role."""
        rows = self._db.read(
            f"""SELECT DISTINCT coalesce(speaker, role) FROM messages
                WHERE {self.scope.holds("+seq")} AND conversation = ? AND position BETWEEN ? AND ?
                ORDER BY 1""",
            (message.conversation, message.position - distance, message.position + distance),
        )
        return [speaker for (speaker,) in rows]

    def superseded_before(self, message: LoggedMessage) -> list[int]:
        """The unbroken run of superseded messages that it follows: what an edit replaced."""
        rows = self._rows(
            "seq",
            """conversation = ?1 AND position < ?2 AND position > coalesce((
                   SELECT position FROM messages WHERE conversation = ?1 AND position < ?2
                   AND NOT superseded ORDER BY position DESC), 0)""",
            *(message.conversation, message.position),
        )
        return [seq for (seq,) in rows]

    def all_after(self, seq: int, limit: int) -> list[LoggedMessage]:
        """What was said after a message in its conversation, the superseded too."""
        return [
            later
            for message in self.by_seq([seq])
            for later in self._select(
                "conversation = ? AND position > ? AND role != 'tool' ORDER BY position LIMIT ?",
                *(message.conversation, message.position, limit),
            )
        ]

    def before(self, message: LoggedMessage, limit: int) -> list[LoggedMessage]:
        """What was said before a message in its conversation, oldest first."""
        return self._select(
            f"conversation = ? AND position < ? AND {_SPOKEN} ORDER BY position DESC LIMIT ?",
            message.conversation,
            message.position,
            limit,
        )[::-1]

    def after(self, message: LoggedMessage, limit: int) -> list[LoggedMessage]:
        return self._select(
            f"conversation = ? AND position > ? AND {_SPOKEN} ORDER BY position LIMIT ?",
            message.conversation,
            message.position,
            limit,
        )

    # The newest, and the pinned

    def latest(self, until: datetime, limit: int) -> list[LoggedMessage]:
        """The newest messages of any conversation, newest first."""
        return self._select(
            "said_at <= ? AND NOT superseded ORDER BY said_at DESC, seq DESC LIMIT ?",
            until.timestamp(),
            limit,
        )

    def all_if_few(
        self, until: datetime, role: Role, most: int, characters: int
    ) -> list[LoggedMessage] | None:
        """All that one side has said, or None if that is more messages or text than given."""
        rows = self._db.read(
            f"""SELECT seq, length(text) FROM messages WHERE {self.scope.holds()}
                AND role = ? AND said_at <= ? AND NOT superseded LIMIT ?""",
            (role, until.timestamp(), most + 1),
        )
        fits = len(rows) <= most and sum(length for _, length in rows) <= characters
        return self.by_seq(seq for seq, _ in rows) if fits else None

    def user_messages_since(self, seq: int, outside: str, limit: int) -> list[LoggedMessage]:
        """The user's messages stored after that one, in any conversation but `outside`."""
        return self._select(
            """seq > ? AND +conversation != ? AND role = 'user' AND NOT superseded
               ORDER BY seq LIMIT ?""",
            *(seq, outside, limit),
        )

    def pinned_seqs(self, limit: int) -> list[int]:
        """Newest first."""
        find = f"""SELECT seq FROM messages WHERE pinned AND NOT superseded
                   AND {self.scope.holds("+seq")} ORDER BY said_at DESC"""
        return [seq for (seq,) in self._db.read(f"{find} LIMIT ?", (limit,))]

    def conversations_of(self, seqs: Iterable[int]) -> set[str]:
        return {name for (name,) in self._rows("conversation", f"seq IN {EACH}", each(seqs))}

    def roles_from(self, seq: int, conversations: Iterable[str]) -> list[tuple[int, str, Role]]:
        """The `seq`, conversation and role of their messages from that one on, as stored."""
        where = f"conversation IN {EACH} AND +seq >= ? ORDER BY +seq"
        return list(
            map(tuple, self._rows("seq, conversation, role", where, each(conversations), seq))
        )

    def newest_seq(self) -> int:
        return int(self._db.value("SELECT coalesce(max(seq), 0) FROM messages"))

    # Totals

    def count(self, selection: Selection = CURRENT) -> int:
        where, values = selection.sql()
        return int(self._rows("count(*)", where, *values)[0][0])

    def count_by_role(self) -> dict[Role, int]:
        """The superseded too."""
        return dict(self._rows("role, count(*)", "1 GROUP BY role ORDER BY 1"))

    def tally(self) -> Tally:
        return tally(self._db, "FROM messages")

    def recorded_at(self, seq: int | None = None) -> datetime | None:
        """When a message was stored, or else when the newest was."""
        rows = self._rows("recorded_at", "seq = ?", self.newest_seq() if seq is None else seq)
        return from_seconds(rows[0][0]) if rows else None

    def last_contact(self) -> datetime | None:
        """When the user last said something."""
        rows = self._rows("said_at", "role = 'user' ORDER BY said_at DESC LIMIT 1")
        return from_seconds(rows[0][0]) if rows else None

    def latest_speaker(self, among: int) -> str | None:
        """The name that the user last spoke under, in so many of the newest messages."""
        rows = self._rows(
            "speaker",
            "role = 'user' AND speaker IS NOT NULL AND seq > ? ORDER BY seq DESC LIMIT 1",
            self.newest_seq() - among,
        )
        return rows[0]["speaker"] if rows else None

    def _rows(self, columns: str, where: str, *parameters: object) -> list[Any]:
        find = f"SELECT {columns} FROM messages WHERE {self.scope.holds()} AND {where}"
        return self._db.read(find, parameters)

    def _select(self, where: str, *parameters: object) -> list[LoggedMessage]:
        return list(map(_message, self._rows("*", where, *parameters)))

    def _entries(self, where: str, *parameters: object) -> list[LogEntry]:
        return list(map(_entry, self._rows("*", where, *parameters)))

    def _update(self, seqs: Iterable[int], change: str, *values: object) -> None:
        with self._db.write() as sql:
            sql.execute(f"UPDATE messages SET {change} WHERE seq IN {EACH}", (*values, each(seqs)))


def has_messages(db: Database) -> bool:
    return bool(db.value("SELECT 1 FROM messages LIMIT 1"))


def stored_extent(sql: sqlite3.Connection) -> tuple[int, float]:
    """From a file of any format: how many current messages it has, and when it last got one."""
    find = "SELECT count(*), max(recorded_at) FROM messages WHERE NOT superseded"
    count, last = sql.execute(find).fetchone()
    return count, last or 0.0


def salvage_entry(path: Path, id: str) -> tuple[str, bool] | None:
    """From a file that may be damaged: a message's text, and whether it was ever edited."""
    rows = salvage(path, "SELECT text, edited_at FROM messages WHERE id = ?", id)
    return (rows[0][0], rows[0][1] is not None) if rows else None


def salvage_entries(path: Path, ids: Iterable[str]) -> dict[str, LogEntry]:
    """By id, from a file of the present format that may be damaged."""
    rows = salvage(path, f"SELECT * FROM messages WHERE id IN {EACH}", each(ids))
    return {row["id"]: _entry(row) for row in rows}


def _message(row: sqlite3.Row) -> LoggedMessage:
    return LoggedMessage(
        seq=row["seq"],
        id=row["id"],
        source_id=row["source_id"],
        conversation=row["conversation"],
        position=row["position"],
        role=row["role"],
        speaker=row["speaker"],
        text=row["text"],
        at=from_seconds(row["said_at"], row["utc_offset"]),
        metadata=from_json(row["metadata"]) if row["metadata"] else {},
    )


def _entry(row: sqlite3.Row) -> LogEntry:
    return LogEntry(
        message=_message(row),
        recorded_at=from_seconds(row["recorded_at"]),
        edited_at=None if row["edited_at"] is None else from_seconds(row["edited_at"]),
        pinned=bool(row["pinned"]),
        superseded=bool(row["superseded"]),
    )
