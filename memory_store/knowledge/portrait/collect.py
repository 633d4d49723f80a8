"""Collects the facts, themes and story as entries, each with its retention score."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.facts.records import USER, Fact, Section
from nca.memory_store.knowledge.insights import BY_THE_USER, Insight
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.entries import Entry, SourcedEntry
from nca.memory_store.knowledge.portrait.sections import importance_of, retention

INSIGHT_CONFIDENCE = 0.7
# The section and importance of each kind.
INSIGHTS: dict[str, tuple[Section, float]] = {
    "theme": ("Patterns", 0.8),
    "story": ("Context", 0.55),
    "lesson": ("Lessons", 0.65),
    "decision": ("Projects", 0.65),
}
# A fact that ended with nothing in its place is still worth a struck line, if there is room.
ENDED_IMPORTANCE = 0.2
LONGEST_HISTORY = 20


def gather(knowledge: Knowledge, now: datetime) -> list[SourcedEntry]:
    return list(_Collector(knowledge, now).everything())


class _Collector:
    def __init__(self, knowledge: Knowledge, now: datetime) -> None:
        self._now = now
        with knowledge.file.db.snapshot():
            self._facts = {f.id: f for f in knowledge.facts.history() if f.valid_from <= now}
            self._insights = [i for i in knowledge.insights.all() if i.producer not in BY_THE_USER]
            self._notes = knowledge.notes.all()
            cited = [one.sources for one in self._facts.values()]
            cited += [one.sources for one in self._insights]
            seqs = knowledge.file.log.seqs_of({id for sources in cited for id in sources}).values()
            self._messages = {one.message.id: one for one in knowledge.file.log.entries(seqs)}
            self._uses = knowledge.search.attention.uses(seqs)
        self._before: defaultdict[str | None, list[Fact]] = defaultdict(list)
        for fact in self._facts.values():
            self._before[fact.superseded_by].append(fact)

    def everything(self) -> Iterator[SourcedEntry]:
        for fact in self._facts.values():
            if fact.superseded_by not in self._facts:
                known = self._of_fact(fact)
                history = tuple(self._of_fact(one).entry for one in self._earlier(fact))
                yield replace(known, entry=known.entry.model_copy(update={"history": history}))
        yield from map(self._of_insight, self._insights)

    def _of_fact(self, fact: Fact) -> SourcedEntry:
        until = None if fact.holds_at(self._now) else fact.valid_to
        importance = ENDED_IMPORTANCE if until else importance_of(fact)
        line = next((id for id in reversed(fact.sources) if id in self._notes), "")
        note = self._notes.get(line)
        repeats = note.accessed if note else len(fact.sources) - 1
        known = self._known(
            fact.section, importance, fact.text, fact.confidence, fact.sources, repeats
        )
        is_named = (fact.subject, fact.relation) == (USER, "is named") and not until
        if until and note and note.until:
            until = note.until
        changes = {"until": until, "origin": note.source if note else known.entry.origin}
        is_own = fact.producer in ("user", "import")
        return replace(
            known,
            entry=known.entry.model_copy(update=changes),
            fact=fact,
            note=self._messages[line or fact.sources[-1]].message.seq if is_own else None,
            agent=note.agent if note else None,
            owner=fact.value if is_named else note.owner if note else None,
        )

    def _of_insight(self, insight: Insight) -> SourcedEntry:
        section, importance = INSIGHTS[insight.kind]
        importance *= (1 + insight.weight) / 2
        # A theme's traces come back to it; the moments of a period are separate things.
        repeats = len(insight.sources) - 1 if insight.kind == "theme" else 0
        known = self._known(
            section, importance, insight.text, INSIGHT_CONFIDENCE, insight.sources, repeats
        )
        return replace(known, insight=insight)

    def _earlier(self, fact: Fact) -> list[Fact]:
        found = list(self._before[fact.id])
        for one in found:
            if len(found) < LONGEST_HISTORY:
                found += self._before[one.id]
        return found

    def _known(
        self,
        section: Section,
        importance: float,
        text: str,
        confidence: float,
        sources: tuple[str, ...],
        repeats: int,
    ) -> SourcedEntry:
        said = [self._messages[id] for id in sources]
        uses = [self._uses[one.message.seq] for one in said]
        updated = max(one.message.at for one in said)
        accessed = max(len(use.retrievals) for use in uses) + repeats
        age = (self._now - updated) / DAY
        entry = Entry(
            section=section,
            text=" ".join(text.split()),
            updated=updated,
            confidence=confidence,
            accessed=accessed,
            sources=sources,
            origin=sources[0],
            weight=round(retention(importance, confidence, age, accessed), 4),
        )
        learned = max(updated, *(one.recorded_at for one in said))
        return SourcedEntry(entry, learned, any(use.flashbulb for use in uses))
