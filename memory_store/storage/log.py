"""The messages themselves, from which all else is derived."""

import json
import secrets
import sqlite3
from collections.abc import Iterable
from datetime import datetime

from nca.memory_store.clock import Clock, from_seconds, in_zone, offset_seconds
from nca.memory_store.errors import NotFoundError
from nca.memory_store.metadata import Metadata
from nca.memory_store.records import LoggedMessage, Message, Role
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.disk_space import check_room
from nca.memory_store.storage.scope import Scope, add_tags

# No digits and no vowels: an id never looks like a number or a word that somebody said.
_ID_LETTERS = "bcdfghjkmnpqrstv"
_SPOKEN = "role != 'tool' AND NOT superseded"


def spelled(data: bytes) -> str:
    return "".join(_ID_LETTERS[byte >> 4] + _ID_LETTERS[byte & 15] for byte in data)


def new_id() -> str:
    return spelled(secrets.token_bytes(8))


def said_at(row: sqlite3.Row) -> datetime:
    """With the offset in which its day is read. The row has `said_at` and `utc_offset`."""
    return from_seconds(row["said_at"], row["utc_offset"])


def metadata_of(row: sqlite3.Row) -> Metadata:
    return json.loads(row["metadata"]) if row["metadata"] else {}


def logged(row: sqlite3.Row) -> LoggedMessage:
    """From a row that has every column of `messages`."""
    columns = ("seq", "id", "source_id", "conversation", "position", "role", "speaker", "text")
    fields = {name: row[name] for name in columns}
    return LoggedMessage(at=said_at(row), metadata=metadata_of(row), **fields)


class Log:
    """It finds no message outside its `scope`."""

    def __init__(self, db: Database, clock: Clock, settings: MemorySettings, scope: Scope) -> None:
        self.scope = scope
        self._db = db
        self._clock = clock
        self._zone = settings.zone
        self._disk = settings.disk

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
        return logged(row), True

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

    def latest(self, until: datetime, limit: int) -> list[LoggedMessage]:
        """The newest messages of any conversation, newest first."""
        return self._select(
            "said_at <= ? AND NOT superseded ORDER BY said_at DESC, seq DESC LIMIT ?",
            until.timestamp(),
            limit,
        )

    def all_within(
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

    def told_since(self, seq: int, outside: str, limit: int) -> list[LoggedMessage]:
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

    def seqs_in(self, conversation: str) -> list[int]:
        find = "SELECT seq FROM messages WHERE conversation = ?"
        return [seq for (seq,) in self._db.read(find, (conversation,))]

    def newest_seq(self) -> int:
        return int(self._db.value("SELECT coalesce(max(seq), 0) FROM messages"))

    def unchanged(self, messages: Iterable[LoggedMessage]) -> list[LoggedMessage]:
        """Those not forgotten, edited or superseded since they were read."""
        read = {message.seq: message for message in messages}
        current = self._select(f"seq IN {EACH} AND NOT superseded ORDER BY seq", each(read))
        return [message for message in current if message == read[message.seq]]

    def is_edited(self, message: LoggedMessage) -> bool:
        return bool(self._db.value("SELECT edited_at FROM messages WHERE seq = ?", (message.seq,)))

    def ever_stored(self) -> int:
        return int(self._db.value("SELECT coalesce(max(seq), 0) FROM messages"))

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM messages WHERE NOT superseded"))

    def _select(self, where: str, *parameters: object) -> list[LoggedMessage]:
        find = f"SELECT * FROM messages WHERE {self.scope.holds()} AND {where}"
        rows = self._db.read(find, parameters)
        return [logged(row) for row in rows]
