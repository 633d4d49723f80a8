"""All that is known, as entries: facts, insights and the lines of imported files."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from nca.memory_store.attention import FLASHBULB_INTENSITY
from nca.memory_store.clock import DAY, from_seconds
from nca.memory_store.database import EACH, each
from nca.memory_store.language.statements import USER
from nca.memory_store.neocortex.entries import Entry, line_id
from nca.memory_store.neocortex.sections import SECTIONS, Placing, place_fact, standing
from nca.memory_store.sleep.insights import BY_THE_USER, RETRACTION, Insights
from nca.memory_store.sleep.records import Insight
from nca.memory_store.understanding.claims import subject_key
from nca.memory_store.understanding.records import Fact

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

INSIGHT_CONFIDENCE = 0.7
INSIGHT_PLACINGS = {
    "theme": Placing("Patterns", 0.8),
    "story": Placing("Context", 0.55),
    "lesson": Placing("Lessons", 0.65),
    "decision": Placing("Projects", 0.65),
}
# A fact that ended with nothing in its place is still worth a struck line, if there is room.
ENDED_IMPORTANCE = 0.2
LONGEST_HISTORY = 20


@dataclass(frozen=True)
class Known:
    """An entry, and what stands behind it."""

    entry: Entry
    # When the memory last had news of it. An old history that is imported today is news today.
    learned: datetime
    pinned: bool
    facts: tuple[Fact, ...] = ()
    insight: Insight | None = None
    # For an imported line, its message's `seq`.
    note: int | None = None
    agent: str | None = None
    owner: str | None = None


def gather(parts: "Parts", now: datetime) -> list[Known]:
    return list(_Gathering(parts, now).everything())


class _Gathering:
    def __init__(self, parts: "Parts", now: datetime) -> None:
        self._now = now
        with parts.db.snapshot():
            self._facts = {fact.id: fact for fact in parts.facts.history()}
            self._insights = Insights(parts).all()
            self._notes = {
                row["id"]: row
                for row in parts.db.read(
                    """SELECT *, EXISTS (SELECT 1 FROM claims WHERE claims.seq = notes.seq
                                         AND change != 'ended') AS states
                       FROM notes JOIN messages USING (seq) ORDER BY seq"""
                )
            }
            cited = [one.sources for one in self._facts.values()]
            cited += [one.sources for one in self._insights]
            self._messages = {
                row["id"]: row
                for row in parts.db.read(
                    f"""SELECT id, speaker, said_at, max(said_at, recorded_at) AS learned,
                               pinned OR intensity IS ? AS pinned,
                               (SELECT count(*) FROM retrievals WHERE seq = messages.seq) AS uses
                        FROM messages LEFT JOIN experiences USING (seq) WHERE id IN {EACH}""",
                    (FLASHBULB_INTENSITY, each({*self._notes, *(i for s in cited for i in s)})),
                )
            }
        self._before: defaultdict[str | None, list[Fact]] = defaultdict(list)
        self._stated_by: defaultdict[str, list[Fact]] = defaultdict(list)
        for fact in self._facts.values():
            self._before[fact.superseded_by].append(fact)
            for id in fact.sources:
                self._stated_by[id].append(fact)
        self._ended = {line_id(f.text): f for f in self._facts.values() if f.valid_to}
        self._corrected = {
            row["replaces"] for row in self._notes.values() if row["source"] != RETRACTION
        }

    def everything(self) -> Iterator[Known]:
        shown = {id for id, row in self._notes.items() if self._is_shown(row)}
        for fact in self._facts.values():
            is_history = fact.valid_to and (
                fact.superseded_by or line_id(fact.text) in self._corrected
            )
            if not is_history and shown.isdisjoint(fact.sources):
                yield self._of_fact(fact)
        for insight in self._insights:
            if insight.producer not in BY_THE_USER:
                yield self._of_insight(insight)
        yield from (self._of_note(row) for id, row in self._notes.items() if id in shown)

    def _is_shown(self, row: sqlite3.Row) -> bool:
        if row["source"] == RETRACTION or (row["superseded"] and row["id"] in self._corrected):
            return False
        return not row["states"] or any(self._stands(f, row) for f in self._stated_by[row["id"]])

    def _stands(self, fact: Fact, row: sqlite3.Row) -> bool:
        """Lines of one file hold together, unless the file is surer of one."""
        if not (successor := self._facts.get(fact.superseded_by or "")):
            return not fact.valid_to
        rival = self._notes.get(successor.sources[0])
        return (
            rival is not None
            and rival["imported_at"] == row["imported_at"]
            and rival["confidence"] <= row["confidence"]
        )

    def _of_fact(self, fact: Fact) -> Known:
        subject, speaker = subject_key(fact.subject), self._messages[fact.sources[0]]["speaker"]
        placing = place_fact(subject, fact.relation, fact.value, speaker and subject_key(speaker))
        if fact.valid_to:
            placing = placing._replace(importance=ENDED_IMPORTANCE)
        known = self._known(placing, fact.text, fact.confidence, fact.sources)
        history = tuple(self._struck(one, known.entry) for one in self._earlier([fact]))
        entry = known.entry.model_copy(update={"until": fact.valid_to, "history": history})
        return replace(known, entry=entry, facts=(fact,), owner=_owner([fact]))

    def _of_insight(self, insight: Insight) -> Known:
        section, importance = INSIGHT_PLACINGS[insight.kind]
        placing = Placing(section, importance * (1 + insight.weight) / 2)
        # A theme's traces come back to it; the moments of a period are separate things.
        repeats = len(insight.sources) - 1 if insight.kind == "theme" else 0
        known = self._known(placing, insight.text, INSIGHT_CONFIDENCE, insight.sources, repeats)
        return replace(known, insight=insight)

    def _of_note(self, row: sqlite3.Row) -> Known:
        known, facts = self._plain_note(row), self._stated_by[row["id"]]
        chain = [last := row]
        while (older := self._notes.get(last["replaces"])) and older not in chain:
            chain.append(last := older)
        history = [self._plain_note(one).entry for one in chain[1:] if one["superseded"]]
        corrected = [fact] if (fact := self._ended.get(last["replaces"])) else []
        earlier = {one.id: one for one in (*corrected, *self._earlier([*corrected, *facts]))}
        # A line that still stands in its own right is not also history.
        history += [
            self._struck(one, known.entry)
            for one in earlier.values()
            if not ((other := self._notes.get(one.sources[0])) and self._is_shown(other))
        ]
        return replace(
            known,
            entry=known.entry.model_copy(update={"history": tuple(history)}),
            facts=tuple(facts),
            agent=row["agent"],
            owner=_owner(facts) or row["owner"],
        )

    def _plain_note(self, row: sqlite3.Row) -> Known:
        placing = Placing(row["section"], 0.6 + 0.3 * SECTIONS[row["section"]].stability)
        known = self._known(placing, row["text"], row["confidence"], (row["id"],), row["accessed"])
        until = None if row["until"] is None else from_seconds(row["until"])
        entry = known.entry.model_copy(update={"until": until, "origin": row["source"]})
        return replace(known, entry=entry, note=row["seq"])

    def _earlier(self, facts: Sequence[Fact]) -> list[Fact]:
        found = [one for fact in facts for one in self._before[fact.id]]
        for fact in found:
            if len(found) < LONGEST_HISTORY:
                found += self._before[fact.id]
        return found

    def _struck(self, fact: Fact, under: Entry) -> Entry:
        known = self._known(Placing(under.section, 0), fact.text, fact.confidence, fact.sources)
        return known.entry.model_copy(update={"until": fact.valid_to})

    def _known(
        self,
        placing: Placing,
        text: str,
        confidence: float,
        sources: tuple[str, ...],
        repeats: int | None = None,
    ) -> Known:
        rows = [self._messages[id] for id in sources]
        updated = from_seconds(max(row["said_at"] for row in rows))
        accessed = max(row["uses"] for row in rows) + (
            len(rows) - 1 if repeats is None else repeats
        )
        age = (self._now - updated) / DAY
        entry = Entry(
            section=placing.section,
            text=" ".join(text.split()),
            updated=updated,
            confidence=confidence,
            accessed=accessed,
            sources=sources,
            origin=sources[0],
            weight=round(standing(placing.importance, confidence, age, accessed), 4),
        )
        learned = from_seconds(max(row["learned"] for row in rows))
        return Known(entry, learned, any(row["pinned"] for row in rows))


def _owner(facts: Sequence[Fact]) -> str | None:
    names = (
        f.value for f in facts if (f.subject, f.relation) == (USER, "is named") and not f.valid_to
    )
    return next(names, None)
