"""The exchanges that have been seen, known by keyed hashes so that no text outlives a forget."""

import hmac
import secrets
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson

from nca.memory_store.records import Exchange, LoggedMessage
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.log import Log
from nca.memory_store.storage.tombstones import DIGEST_BYTES, KEY_BYTES

MOST_CANDIDATES = 64
# Far more requests than one user has under way when a shard dies.
MOST_PLACED = 64


class Fingerprint(NamedTuple):
    """Keyed hashes of a message, of the reply before it, and of the history up to the message."""

    said: bytes
    after: bytes
    request: bytes


class SeenExchange(NamedTuple):
    key: int
    conversation: str
    parent: int | None
    said: bytes
    after: bytes
    request: bytes
    turn: str | None
    message: int | None
    reply: int | None


def without_whitespace(text: str) -> str:
    """Clients strip whitespace, change line endings and join a reply's parts in their own ways."""
    return "".join(text.split())


def resent_with(db: Database, message: LoggedMessage) -> list[int]:
    """The messages and replies of every exchange that came with this message in its history."""
    if (key := db.get_meta("history_key")) is None:
        return []
    rows = db.read(
        """WITH RECURSIVE later(key) AS (
               SELECT key FROM exchanges WHERE message = :seq OR reply = :seq
                   OR (message IS NULL AND said = :said)
               UNION SELECT next.key FROM exchanges AS next, later WHERE next.parent = later.key)
           SELECT message, reply FROM exchanges JOIN later USING (key)""",
        {"seq": message.seq, "said": _digest(key, without_whitespace(message.text).encode())},
    )
    return [seq for row in rows for seq in row if seq]


def _digest(key: bytes, data: bytes) -> bytes:
    return hmac.digest(key, data, "sha256")[:DIGEST_BYTES]


class Exchanges:
    """Use inside one write transaction."""

    def __init__(self, db: Database, log: Log) -> None:
        self._db = db
        self._log = log
        if db.get_meta("history_key") is None:
            db.set_meta("history_key", secrets.token_bytes(KEY_BYTES))
        self._key = db.get_meta("history_key")
        # For the ids of the latest requests, the key of the exchange that each was found to be.
        self.placed: dict[str, int] = orjson.loads(db.get_meta("placed_requests") or "{}")

    def of(self, exchanges: Iterable[Exchange]) -> list[Fingerprint]:
        fingerprints, request, reply = [], b"", ""
        for exchange in exchanges:
            said, after = (
                self._hash(without_whitespace(text).encode()) for text in (exchange.said, reply)
            )
            request, reply = self._hash(request + after + said + exchange.attached), exchange.reply
            fingerprints.append(Fingerprint(said, after, request))
        return fingerprints

    def add(
        self,
        fingerprint: Fingerprint,
        conversation: str,
        parent: SeenExchange | None,
        stored: Sequence[int | None],
        turn: str | None = None,
    ) -> SeenExchange:
        """`stored` holds the `seq` of its message and of its reply."""
        values = (conversation, parent and parent.key, *fingerprint, turn, *stored)
        (row,) = self._db.read(
            "INSERT INTO exchanges VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING *", values
        )
        return SeenExchange._make(row)

    def remove_from(self, first: SeenExchange) -> list[SeenExchange]:
        """Remove it and all that came later in its conversation, and give them oldest first."""
        rows = self._db.read(
            "DELETE FROM exchanges WHERE conversation = ? AND key >= ? RETURNING *",
            (first.conversation, first.key),
        )
        return sorted(map(SeenExchange._make, rows))

    def rename(self, seen: SeenExchange, fingerprint: Fingerprint) -> None:
        """From now on its message comes in other words."""
        self._db.read(
            "UPDATE exchanges SET said = ?, request = ? WHERE key = ?",
            (fingerprint.said, fingerprint.request, seen.key),
        )

    def note_placed(self, request_id: str, seen: SeenExchange) -> None:
        self.placed = dict([*self.placed.items(), (request_id, seen.key)][-MOST_PLACED:])
        self._db.set_meta("placed_requests", orjson.dumps(self.placed))

    def came_alone(self, seen: SeenExchange) -> bool:
        """Whether its request held no earlier reply."""
        return seen.after == self._hash(b"")

    def like(self, fingerprint: Fingerprint, conversation: str | None) -> list[SeenExchange]:
        """Exchanges with the same message: those with the same history first, then the newest."""
        return self._select(
            """said = ? AND coalesce(conversation = ?, 1)
               ORDER BY request = ? DESC, key DESC LIMIT ?""",
            *(fingerprint.said, conversation, fingerprint.request, MOST_CANDIDATES),
        )

    def containing(self, text: str, conversation: str | None) -> list[SeenExchange]:
        """Those of the newest exchanges whose message holds this text."""
        newest = self._select(
            "coalesce(conversation = ?, 1) ORDER BY key DESC LIMIT ?", conversation, MOST_CANDIDATES
        )
        said = self._log.texts(seen.message for seen in newest if seen.message)
        return [one for one in newest if one.message and text.strip() in said[one.message]]

    def same(self, fingerprint: Fingerprint, conversation: str | None) -> SeenExchange | None:
        """The newest turn that was asked for with this very history."""
        where = "request = ? AND turn IS NOT NULL AND coalesce(conversation = ?, 1)"
        return self._one(f"{where} ORDER BY key DESC", fingerprint.request, conversation)

    def by_key(self, key: int | None) -> SeenExchange | None:
        return self._one("key = ?", key)

    def parent(self, seen: SeenExchange) -> SeenExchange | None:
        return self.by_key(seen.parent)

    def following(self, seen: SeenExchange) -> SeenExchange | None:
        return self._one("conversation = ? AND key > ? ORDER BY key", seen.conversation, seen.key)

    def child(self, seen: SeenExchange) -> SeenExchange | None:
        return self._one("parent = ? AND +conversation = ?", seen.key, seen.conversation)

    def first(self, conversation: str) -> SeenExchange | None:
        return self._one("conversation = ? ORDER BY key", conversation)

    def latest(self, conversation: str, limit: int) -> list[SeenExchange]:
        """Newest first."""
        return self._select("conversation = ? ORDER BY key DESC LIMIT ?", conversation, limit)

    def _hash(self, data: bytes) -> bytes:
        return _digest(self._key, data)

    def _one(self, where: str, *parameters: object) -> SeenExchange | None:
        return next(iter(self._select(f"{where} LIMIT 1", *parameters)), None)

    def _select(self, where: str, *parameters: object) -> list[SeenExchange]:
        rows = self._db.read(f"SELECT * FROM exchanges WHERE {where}", parameters)
        return list(map(SeenExchange._make, rows))
