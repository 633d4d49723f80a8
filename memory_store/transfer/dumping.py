"""Reads a store as export records, a page at a time so that no writer waits for a download."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from nca.memory_store.clock import from_seconds
from nca.memory_store.parts import Parts
from nca.memory_store.storage.log import metadata_of, said_at
from nca.memory_store.storage.tombstones import Tombstones
from nca.memory_store.transfer.lines import (
    MessageLine,
    Retrieval,
    TombstoneKeysLine,
    TombstoneLine,
    TurnLine,
)

PAGE = 200


def messages(parts: Parts) -> Iterator[MessageLine]:
    db, last = parts.db, 0
    while True:
        with db.snapshot():
            rows = db.read(
                "SELECT * FROM messages WHERE seq > ? ORDER BY seq LIMIT ?", (last, PAGE)
            )
            if not rows:
                return
            span = (rows[0]["seq"], last := rows[-1]["seq"])
            experiences = parts.attention.experiences(row["seq"] for row in rows)
            used = db.read("SELECT * FROM retrievals WHERE seq BETWEEN ? AND ? ORDER BY day", span)
        retrievals = defaultdict(list)
        for row in used:
            retrievals[row["seq"]].append(Retrieval(day=row["day"], at=from_seconds(row["at"])))
        for row in rows:
            # Not validated again: a stored message must leave whatever the limits are today.
            yield MessageLine.model_construct(
                type="message",
                **{name: row[name] for name in ("text", "role", "speaker", "conversation")},
                id=row["source_id"],
                at=said_at(row),
                metadata=metadata_of(row),
                memory_id=row["id"],
                position=row["position"],
                recorded_at=_moment(row["recorded_at"]),
                edited_at=_moment(row["edited_at"]),
                pinned=bool(row["pinned"]),
                superseded=bool(row["superseded"]),
                experience=experiences.get(row["seq"]),
                retrievals=tuple(retrievals[row["seq"]]),
            )


def turns(parts: Parts) -> Iterator[TurnLine]:
    last = 0
    while rows := parts.db.read(
        """SELECT key, id, conversation, number, state, inspection, deliberation,
                  (SELECT id FROM turns AS earlier WHERE earlier.key = turns.parent) AS parent,
                  (SELECT id FROM messages WHERE seq = turns.message) AS message,
                  (SELECT id FROM messages WHERE seq = turns.reply) AS reply,
                  (SELECT json_group_array(id) FROM turn_sources JOIN messages USING (seq)
                   WHERE turn = turns.key) AS sources
           FROM turns WHERE key > ? ORDER BY key LIMIT ?""",
        (last, PAGE),
    ):
        for row in rows:
            fields = dict(row)
            last = fields.pop("key")
            fields["sources"] = sorted(json.loads(row["sources"]))
            for name in ("inspection", "deliberation"):
                fields[name] = json.loads(row[name] or "null")
            yield TurnLine(type="turn", **fields)


def tombstone_keys(parts: Parts) -> Iterator[TombstoneKeysLine]:
    buried = Tombstones(parts.db, parts.settings.zone)
    if not buried.is_empty:
        yield TombstoneKeysLine(type="tombstone_keys", keys=tuple(buried.keys()))


def tombstones(parts: Parts) -> Iterator[TombstoneLine]:
    last = b""
    while rows := parts.db.read(
        "SELECT digest FROM tombstones WHERE digest > ? ORDER BY digest LIMIT ?", (last, PAGE)
    ):
        last = rows[-1]["digest"]
        yield from (TombstoneLine(type="tombstone", digest=row["digest"]) for row in rows)


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else from_seconds(seconds)
