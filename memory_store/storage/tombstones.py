"""Keyed hashes of what was forgotten, so that an import or a resent history cannot revive it."""

import hmac
import json
import secrets
import zlib
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from nca.memory_store.clock import in_zone
from nca.memory_store.errors import TooLargeError
from nca.memory_store.records import LoggedMessage, Message
from nca.memory_store.storage.database import Database, salvage, salvage_meta

# What stands where forgotten text stood.
FORGOTTEN = "[forgotten]"

KEY_BYTES = 32
DIGEST_BYTES = 16
MAX_KEYS = 64
PAGE = 200

# One way in which a message can come back, as the values that would then be the same.
Identity = tuple[object, ...]


def split_keys(joined: bytes) -> list[bytes]:
    return [joined[start : start + KEY_BYTES] for start in range(0, len(joined), KEY_BYTES)]


class Salvaged(NamedTuple):
    emptied_at: float
    keys: list[bytes]
    digests: list[bytes]


def salvage_tombstones(path: Path) -> Salvaged:
    """As much as can still be read from a file that may be damaged."""
    meta = salvage_meta(path)
    digests = [digest for (digest,) in salvage(path, "SELECT digest FROM tombstones")]
    return Salvaged(
        meta.get("emptied_at", 0.0), split_keys(meta.get("tombstone_key", b"")), digests
    )


class Tombstones:
    """The first key signs; the rest came with imported tombstones."""

    def __init__(self, db: Database, zone: tzinfo) -> None:
        self._db = db
        self._zone = zone

    @property
    def is_empty(self) -> bool:
        return not self._db.value("SELECT 1 FROM tombstones LIMIT 1")

    def emptied_at(self) -> float:
        """When the user last forgot everything, in Unix seconds, or else 0."""
        return float(self._db.get_meta("emptied_at") or 0)

    def note_emptied(self, at: float) -> None:
        """Call once the file has been cleared. It signs with a new key from then on."""
        with self._db.write():
            self._db.set_meta("tombstone_key", secrets.token_bytes(KEY_BYTES))
            self._db.set_meta("emptied_at", at)

    def stamp(self) -> int:
        """Changes whenever something is forgotten."""
        with self._db.snapshot():
            count: int = self._db.value("SELECT count(*) FROM tombstones")
            # Forgetting everything leaves no tombstone, but a new key.
            return count + zlib.crc32(self._db.get_meta("tombstone_key"))

    def digests(self) -> Iterator[bytes]:
        last = b""
        find = "SELECT digest FROM tombstones WHERE digest > ? ORDER BY digest LIMIT ?"
        while rows := self._db.read(find, (last, PAGE)):
            yield from (digest for (digest,) in rows)
            last = rows[-1]["digest"]

    def keys(self) -> list[bytes]:
        return split_keys(self._db.get_meta("tombstone_key"))

    def add_for(self, messages: Iterable[LoggedMessage], *, with_ids: bool) -> None:
        """An edited message keeps its id, so only its old text gets tombstones."""
        key = self.keys()[0]
        for message in messages:
            identities = [_words(message), _in_conversation(message), self._dated(message)]
            identities += [_sourced(message, message.source_id)] if message.source_id else []
            identities += [("id", message.id)] if with_ids else []
            for identity in identities:
                self.add(_digest(key, identity))

    def was_forgotten(self, message: Message, *, anywhere: bool = False) -> bool:
        """Whether a message in a resent history was forgotten, or has been edited or redacted.

        It is known by its role and words, in its conversation or `anywhere`. Do not ask this of
        what the user has just typed: saying it anew is allowed.
        """
        return self.has(_words(message) if anywhere else _in_conversation(message))

    def covers_source(self, message: Message) -> bool:
        """Whether this very message, under this source id, has a tombstone."""
        return (
            message.id is not None and not self.is_empty and self.has(_sourced(message, message.id))
        )

    def covers_stored(self, message: LoggedMessage) -> bool:
        """Whether it was forgotten, edited or redacted in another copy of this file."""
        return self.has(("id", message.id), self._dated(message))

    def covers_imported(self, message: Message, id: str | None) -> bool:
        """A file is a record of the past, so it needs no source id to be recognised."""
        if self.is_empty:
            return False
        identities: list[Identity] = [("id", id), _sourced(message, message.id)]
        if message.at:
            identities.append(self._dated(message))
        elif message.id is None:
            identities.append(_in_conversation(message))
        return self.has(*identities)

    def has(self, *identities: Identity) -> bool:
        return any(
            self._db.value("SELECT 1 FROM tombstones WHERE digest = ?", (_digest(key, identity),))
            for key in self.keys()
            for identity in identities
        )

    def add(self, digest: bytes) -> bool:
        with self._db.write() as sql:
            return bool(
                sql.execute("INSERT OR IGNORE INTO tombstones VALUES (?)", (digest,)).rowcount
            )

    def remove(self, digests: Iterable[bytes]) -> None:
        with self._db.write() as sql:
            sql.executemany("DELETE FROM tombstones WHERE digest = ?", zip(digests))

    def learn(self, keys: Iterable[bytes]) -> None:
        """Take another store's keys. Our own is dropped if it has signed nothing."""
        merged = dict.fromkeys([*([] if self.is_empty else self.keys()), *keys])
        if len(merged) > MAX_KEYS:
            raise TooLargeError(f"A memory can honour the tombstones of {MAX_KEYS} others at most.")
        self._db.set_meta("tombstone_key", b"".join(merged))

    def _dated(self, message: Message | LoggedMessage) -> Identity:
        seconds = message.at and round(in_zone(message.at, self._zone).timestamp())
        return (*_in_conversation(message), "at", seconds)


def _words(message: Message | LoggedMessage) -> Identity:
    # Clients trim a history and change its line endings before they resend it.
    return (message.role, " ".join(message.text.split()))


def _in_conversation(message: Message | LoggedMessage) -> Identity:
    return (*_words(message), message.conversation)


def _sourced(message: Message | LoggedMessage, source_id: str | None) -> Identity:
    return (*_in_conversation(message), "source", source_id)


def _digest(key: bytes, identity: Identity) -> bytes:
    return hmac.digest(key, json.dumps(identity).encode(), "sha256")[:DIGEST_BYTES]
