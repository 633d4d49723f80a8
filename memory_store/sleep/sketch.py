"""The top of the portrait as of now, from a bounded read, because a turn is waiting."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from nca.memory_store.clock import DAY
from nca.memory_store.database import EACH, Database, each
from nca.memory_store.language.entities import name_key
from nca.memory_store.language.excerpts import clipped
from nca.memory_store.language.statements import USER
from nca.memory_store.neocortex.sections import DEFINING, SECTIONS, place_fact, standing
from nca.memory_store.sleep.insights import RETRACTION
from nca.memory_store.sleep.portrait import PortraitLine
from nca.memory_store.understanding.claims import Claim
from nca.memory_store.understanding.timeline import replay

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

MOST_LINES = 60
LINE_CHARACTERS = 240
NEWEST_CLAIMS = 100
CLAIMS_PER_DEFINING_SLOT = 4
NEWEST_NOTES = 20
# For each kind of insight, how many are offered and the score of the first.
INSIGHTS = {"theme": (4, 0.45), "story": (1, 0.3), "lesson": (2, 0.25), "decision": (2, 0.25)}

Scored = tuple[float, PortraitLine]


def sketch(parts: "Parts") -> tuple[PortraitLine, ...]:
    scored = [*_facts(parts), *_insights(parts.db), *_notes(parts.db)]
    lines: dict[str, PortraitLine] = {}
    for _, line in sorted(scored, key=lambda pair: -pair[0]):
        lines.setdefault(line.text, line._replace(text=clipped(line.text, LINE_CHARACTERS)))
    return tuple(lines.values())[:MOST_LINES]


def _facts(parts: "Parts") -> Iterator[Scored]:
    rows = parts.db.read(
        f"""SELECT {", ".join(f"claims.{name}" for name in Claim._fields)}, speaker
            FROM claims JOIN messages USING (seq) WHERE claims.id IN {EACH}
            ORDER BY claims.said_at, seq, claims.id""",
        (each(_claims_worth_reading(parts.db)),),
    )
    claims = [Claim._make(row[:-1]) for row in rows]
    speakers = {row["seq"]: row["speaker"] and name_key(row["speaker"]) for row in rows}
    for span in replay(claims, _names(claims), parts.settings.understanding.confidence_margin):
        if not span.ended_by:
            first, last = span.first, span.claims[-1]
            _, importance = place_fact(
                first.subject_key, first.relation, first.value, speakers[first.seq]
            )
            age = (claims[-1].said_at - last.said_at) / DAY.total_seconds()
            score = standing(importance, span.confidence, age, len(span.claims) - 1)
            yield score, PortraitLine(first.text, tuple(json.loads(first.sources)))


def _claims_worth_reading(db: Database) -> set[int]:
    """Whatever ends a claim is newer than it, so the newest claims can be replayed alone."""
    newest = db.read("SELECT id FROM claims ORDER BY said_at DESC LIMIT ?", (NEWEST_CLAIMS,))
    ids = {id for (id,) in newest}
    if len(ids) < NEWEST_CLAIMS:
        return ids
    since_sleep = db.read(
        """SELECT id FROM claims WHERE id > (SELECT value FROM meta WHERE key = 'portrait_through')
           LIMIT ?""",
        (NEWEST_CLAIMS,),
    )
    # With more news than that, what held at the last sleep may have ended unseen.
    if len(since_sleep) < NEWEST_CLAIMS:
        ids.update(id for (id,) in (*since_sleep, *db.read("SELECT claim FROM portrait_claims")))
    for slot in DEFINING:
        for claim, thing in db.read(
            """SELECT id, thing FROM claims WHERE subject_key = ? AND slot = ?
               ORDER BY said_at DESC LIMIT ?""",
            (USER, slot, CLAIMS_PER_DEFINING_SLOT),
        ):
            # "I quit Acme" ends a job from another slot, and finds it by its thing.
            last_word = db.value(
                """SELECT id FROM claims WHERE subject_key = ? AND thing = ?
                   ORDER BY said_at DESC LIMIT 1""",
                (USER, thing),
            )
            ids.update((claim, last_word))
    return ids


def _names(claims: Iterable[Claim]) -> dict[str, str]:
    named = defaultdict(set)
    for claim in claims:
        if claim.relation == "is named" and claim.object_key:
            named[claim.subject_key].add(claim.object_key)
    return {role: names.pop() for role, names in named.items() if len(names) == 1}


def _insights(db: Database) -> Iterator[Scored]:
    for kind, (most, score) in INSIGHTS.items():
        rows = db.read(
            """SELECT text, (SELECT json_group_array(id) FROM insight_sources JOIN messages
                             USING (seq) WHERE insight = key)
               FROM insights WHERE kind = ? AND producer != ?
               ORDER BY weight DESC LIMIT ?""",
            (kind, RETRACTION, most),
        )
        for place, (text, sources) in enumerate(rows):
            yield score / (1 + place / 3), PortraitLine(text, tuple(json.loads(sources)))


def _notes(db: Database) -> Iterator[Scored]:
    """Imported lines that state no fact of their own."""
    for row in db.read(
        """SELECT id, substr(text, 1, ?) AS text, section, confidence
           FROM (SELECT * FROM notes ORDER BY seq DESC LIMIT ?) JOIN messages USING (seq)
           WHERE NOT superseded AND until IS NULL
             AND NOT EXISTS (SELECT 1 FROM claims WHERE claims.seq = messages.seq)
           ORDER BY seq""",
        (LINE_CHARACTERS, NEWEST_NOTES),
    ):
        importance = 0.7 * SECTIONS[row["section"]].stability
        yield standing(importance, row["confidence"], 0, 0), PortraitLine(row["text"], (row["id"],))
