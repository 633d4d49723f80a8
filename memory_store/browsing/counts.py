"""How much a memory holds of each thing. These are polled, so each read has a cap."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from nca.memory_store.clock import from_seconds
from nca.memory_store.knowledge.insights import RETRACTION
from nca.memory_store.storage.database import Database

MOST_COUNTED = 100_000


class Tally(NamedTuple):
    """`last` is when the newest message behind these rows was stored."""

    number: int
    last: datetime | None


class Glimpse(NamedTuple):
    """A turn, with the opening of its message."""

    at: datetime
    conversation: str
    opening: str
    inspection: object


@dataclass(frozen=True)
class Tallies:
    messages: Tally
    unencoded: Tally
    is_encoder_failing: bool
    traces: Tally
    unrated: Tally
    retrievals: Tally
    episodes: Tally
    claims: Tally
    indexed: Tally
    mentions: Tally
    relations: int
    to_stage: Tally
    to_flush: Tally
    rules: Tally
    steps: Tally
    attempts: Tally
    themes: int
    story_lines: int
    portrait_lines: int
    slept: datetime | None


def tallies(db: Database) -> Tallies:
    return Tallies(
        messages=_tally(db, "messages"),
        unencoded=_tally(db, "work WHERE kind = 'encode'"),
        is_encoder_failing=bool(_most(db, "failures", "work WHERE kind = 'encode'")),
        traces=_tally(db, "experiences"),
        unrated=_tally(db, "work WHERE kind = 'read'"),
        retrievals=Tally(
            _count(db, "retrievals"), _moment(_most(db, "at", "retrievals ORDER BY seq DESC"))
        ),
        episodes=Tally(_count(db, "episodes"), _last(db, "episode_messages")),
        claims=_tally(db, "changes"),
        indexed=_tally(db, "search_entries"),
        mentions=_tally(db, "mentions"),
        relations=_count(db, "changes WHERE object_key IS NOT NULL"),
        to_stage=_tally(db, "work WHERE kind = 'stage'"),
        to_flush=_tally(db, "work WHERE kind = 'flush'"),
        rules=_tally(db, "directives WHERE kind = 'rule'"),
        steps=_items(db, "step"),
        attempts=_items(db, "attempt"),
        themes=_count(db, f"insights WHERE kind = 'theme' AND producer != '{RETRACTION}'"),
        story_lines=_count(db, f"insights WHERE kind = 'story' AND producer != '{RETRACTION}'"),
        portrait_lines=db.value(
            "SELECT json_array_length(lines) FROM openings ORDER BY key DESC LIMIT 1"
        )
        or 0,
        slept=_moment(db.value("SELECT value FROM meta WHERE key = 'slept_light'")),
    )


def latest_turns(db: Database, limit: int, characters: int) -> list[Glimpse]:
    """Newest first."""
    rows = db.read(
        """SELECT said.recorded_at, latest.conversation, substr(said.text, 1, ?), inspection
           FROM (SELECT * FROM turns ORDER BY key DESC LIMIT ?) AS latest
           JOIN messages AS said ON said.seq = latest.message
           WHERE inspection IS NOT NULL ORDER BY key DESC""",
        (characters, limit),
    )
    return [Glimpse(from_seconds(row[0]), row[1], row[2], json.loads(row[3])) for row in rows]


def window_used(db: Database) -> float | None:
    """By the latest turn that was answered."""
    used = db.value(
        """SELECT json_extract(inspection, '$.window_used') FROM turns
           WHERE inspection IS NOT NULL ORDER BY key DESC LIMIT 1"""
    )
    return used if isinstance(used, int | float) else None


def last_contact(db: Database) -> datetime | None:
    return _moment(
        db.value("SELECT said_at FROM messages WHERE role = 'user' ORDER BY said_at DESC LIMIT 1")
    )


def _count(db: Database, rows: str) -> int:
    return int(db.value(f"SELECT count(*) FROM (SELECT 1 FROM {rows} LIMIT {MOST_COUNTED})"))


def _most(db: Database, column: str, rows: str) -> float | None:
    capped = f"SELECT {column} FROM {rows} LIMIT {MOST_COUNTED}"
    most: float | None = db.value(f"SELECT max({column}) FROM ({capped})")
    return most


def _last(db: Database, rows: str, column: str = "seq") -> datetime | None:
    newest = f"SELECT max({column}) FROM {rows}"
    return _moment(db.value(f"SELECT recorded_at FROM messages WHERE seq = ({newest})"))


def _tally(db: Database, rows: str) -> Tally:
    return Tally(_count(db, rows), _last(db, rows))


def _items(db: Database, kind: str) -> Tally:
    rows = f"workspace WHERE kind = '{kind}'"
    newest = f"workspace WHERE key = (SELECT max(key) FROM {rows})"
    return Tally(_count(db, rows), _last(db, newest, "message"))


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else from_seconds(seconds)
