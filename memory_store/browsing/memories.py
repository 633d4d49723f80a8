"""Looking through a memory, and pinning. Neither counts as a retrieval."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime, timedelta

from nca.memory_store.browsing.traces import (
    Associative,
    Contextual,
    Conversation,
    Page,
    SaliencePoint,
    Temporal,
    Trace,
)
from nca.memory_store.clock import from_seconds
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.parts import Parts
from nca.memory_store.records import encodable
from nca.memory_store.search.salience import salience, tier
from nca.memory_store.storage.cursors import cursor_at, place_of
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.log import metadata_of, said_at
from nca.memory_store.transfer import versions

DEFAULT_PAGE = 50
MAX_PAGE = 1000
MAX_LINKED = 5
# Who was present is read from this many messages to either side.
PRESENT_WITHIN = 50
CURVE_POINTS = 60
CURVE_AHEAD = timedelta(days=30)

# The time and `seq` of a page's last trace, then a checksum that catches a mistyped cursor.


def get(parts: Parts, id: str) -> Trace:
    with parts.db.snapshot():
        seq = parts.log.get(id).seq
        return _traces(parts, parts.db.read("SELECT * FROM messages WHERE seq = ?", (seq,)))[0]


def memories(
    parts: Parts,
    *,
    limit: int = DEFAULT_PAGE,
    cursor: str | None = None,
    conversation: str | None = None,
    after: datetime | None = None,
    before: datetime | None = None,
) -> Page:
    """Newest first. What is added or forgotten between pages makes none repeat or go missing."""
    if not 1 <= limit <= MAX_PAGE:
        raise InvalidInputError(f"The limit must be between 1 and {MAX_PAGE:,}.")
    place = place_of(cursor)
    tests = {
        "conversation = ?": conversation and encodable(conversation),
        "said_at >= ?": after and after.timestamp(),
        "said_at < ?": before and before.timestamp(),
    }
    given = {test: value for test, value in tests.items() if value is not None}
    listed = " AND ".join(["FROM messages WHERE NOT superseded", parts.scope.holds(), *given])
    with parts.db.snapshot():
        rows = parts.db.read(
            f"""SELECT * {listed} AND (said_at, seq) < (?, ?)
                ORDER BY said_at DESC, seq DESC LIMIT ?""",
            (*given.values(), *place, limit + 1),
        )
        last = rows[limit - 1] if len(rows) > limit else None
        return Page(
            memories=_traces(parts, rows[:limit]),
            total=parts.db.value(f"SELECT count(*) {listed}", [*given.values()]),
            next_cursor=cursor_at(last["said_at"], last["seq"]) if last else None,
        )


def conversations(parts: Parts, query: str = "") -> list[Conversation]:
    """The one last spoken in comes first. Each word of `query` is in its title or a message."""
    rows = parts.db.read(
        """SELECT conversation, count(*), min(said_at), max(said_at) AS last FROM messages
           WHERE NOT superseded GROUP BY conversation ORDER BY last DESC, conversation"""
    )
    known = versions.titles(parts.db) | parts.file.titles.given()
    found = [
        Conversation(
            name=name,
            title=known.get(name) or parts.file.titles.from_opening(name),
            messages=n,
            first_at=from_seconds(first),
            last_at=from_seconds(last),
        )
        for name, n, first, last in rows
    ]
    for word in encodable(query).split():
        saying = _saying(parts.db, word)
        found = [
            one
            for one in found
            if one.name in saying or word.casefold() in (one.title or one.name).casefold()
        ]
    return found


def _saying(db: Database, word: str) -> set[str]:
    # LIKE would ignore the case of ASCII letters only.
    classes = (f"[{c}{c.swapcase()[0]}]" if c.isalpha() or c in "*?[" else c for c in word)
    rows = db.read(
        "SELECT DISTINCT conversation FROM messages WHERE NOT superseded AND text GLOB ?",
        (f"*{''.join(classes)}*",),
    )
    return {name for (name,) in rows}


def pin(parts: Parts, id: str, pinned: bool = True) -> None:
    with parts.db.write() as sql:
        seq = parts.log.get(id).seq
        if sql.execute(
            "UPDATE messages SET pinned = ?1 WHERE seq = ?2 AND pinned != ?1", (pinned, seq)
        ).rowcount:
            parts.db.invalidate()


def salience_curve(parts: Parts, id: str) -> list[SaliencePoint]:
    """From when it was said until a month from now, with the step at each retrieval."""
    with parts.db.snapshot():
        (use,) = parts.attention.uses([parts.log.get(id).seq]).values()
    now, settings = parts.clock(), parts.settings
    span = max(now, use.said_at) + CURVE_AHEAD - use.said_at
    # Denser at the start, where an old trace did most of its fading.
    moments = {use.said_at + span * (n / CURVE_POINTS) ** 2 for n in range(CURVE_POINTS + 1)}
    for retrieval in use.retrievals:
        moments |= {retrieval - timedelta(seconds=1), retrieval}
    return [
        SaliencePoint(at=at, salience=salience(use, at, settings.ntas), projected=at > now)
        for at in sorted(moments | {now})
        if at >= use.said_at
    ]


def _traces(parts: Parts, rows: Sequence[sqlite3.Row]) -> tuple[Trace, ...]:
    seqs = [row["seq"] for row in rows]
    now, ntas = parts.clock(), parts.settings.ntas
    uses, experiences = parts.attention.uses(seqs), parts.attention.experiences(seqs)
    events, episodes = parts.index.event_times(seqs), parts.episodes.of(seqs)
    if parts.scope.where:
        episodes = {}  # an episode's topic is drawn from all its messages, in whatever scope
    entities, causes = parts.graph.entities_of(seqs), parts.graph.causes_of(seqs)

    def trace(row: sqlite3.Row) -> Trace:
        seq, edited_at = row["seq"], row["edited_at"]
        level = salience(uses[seq], now, ntas)
        stored = {name: row[name] for name in Trace.model_fields.keys() & set(row.keys())}
        return Trace(
            **stored | {"metadata": metadata_of(row)},
            at=said_at(row),
            salience=level,
            tier=tier(uses[seq], now),
            dormant=level < ntas.dormant_below,
            temporal=Temporal(
                position=row["position"],
                recorded_at=from_seconds(row["recorded_at"]),
                edited_at=None if edited_at is None else from_seconds(edited_at),
                events=tuple(events.get(seq, ())),
                retrievals=uses[seq].retrievals,
            ),
            contextual=Contextual(
                present=_present(parts, row),
                episode=episodes.get(seq),
                previous=_neighbour(parts, row, "< ? ORDER BY position DESC"),
                next=_neighbour(parts, row, "> ? ORDER BY position"),
            ),
            experiential=experiences.get(seq),
            associative=Associative(
                entities=tuple(entities.get(seq, ())),
                causes=_inside(parts, causes.get(seq, ())),
                linked=_inside(parts, _linked(parts.db, seq)),
            ),
        )

    return tuple(map(trace, rows))


def _inside(parts: Parts, ids: Sequence[str]) -> tuple[str, ...]:
    inside = parts.scope.among(ids) if parts.scope.where else ids
    return tuple(id for id in ids if id in inside)


def _neighbour(parts: Parts, row: sqlite3.Row, side: str) -> str | None:
    id: str | None = parts.db.value(
        f"""SELECT id FROM messages
            WHERE {parts.scope.holds()}
              AND conversation = ? AND NOT superseded AND position {side} LIMIT 1""",
        (row["conversation"], row["position"]),
    )
    return id


def _present(parts: Parts, row: sqlite3.Row) -> tuple[str, ...]:
    speakers = parts.db.read(
        f"""SELECT DISTINCT coalesce(speaker, role) FROM messages WHERE {parts.scope.holds("+seq")}
            AND conversation = ? AND position BETWEEN ? AND ? ORDER BY 1""",
        (row["conversation"], row["position"] - PRESENT_WITHIN, row["position"] + PRESENT_WITHIN),
    )
    return tuple(speaker for (speaker,) in speakers)


def _linked(db: Database, seq: int) -> tuple[str, ...]:
    rows = db.read(
        """SELECT id FROM messages WHERE seq IN (
               SELECT latest.value FROM mentions AS own, json_each((
                   SELECT json_group_array(seq) FROM (
                       SELECT seq FROM mentions WHERE key = own.key AND seq != own.seq
                       ORDER BY said_at DESC LIMIT :most))) AS latest
               WHERE own.seq = :seq)
           ORDER BY said_at DESC LIMIT :most""",
        {"seq": seq, "most": MAX_LINKED},
    )
    return tuple(id for (id,) in rows)
