"""Export records for what cannot be made again from the messages by rule alone."""

import json
from collections.abc import Iterable, Iterator, Sequence

from nca.memory_store.clock import in_zone
from nca.memory_store.knowledge.facts.records import Change
from nca.memory_store.knowledge.format_6 import add_format_6_fact
from nca.memory_store.knowledge.graph.rulings import Ruling, Rulings
from nca.memory_store.knowledge.insights import Insight
from nca.memory_store.knowledge.notes import Note
from nca.memory_store.knowledge.portrait.entries import line_id
from nca.memory_store.knowledge.stretches import Stretch
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage
from nca.memory_store.text.entities import entity_key
from nca.memory_store.transfer.lines import (
    DerivedLine,
    FactLine,
    InsightLine,
    NamesLine,
    NoteLine,
    StretchLine,
)
from nca.memory_store.transfer.restoring import Outcome, Restorer

_WORDING = {"text", "subject", "relation", "value"}
_CHANGES = {"state": "holds", "end": "ended", "remove": "removed", "overruled": "overruled"}


def notes(parts: Parts) -> Iterator[NoteLine]:
    for id, note in parts.knowledge.notes.all().items():
        yield NoteLine.model_validate({"type": "note", **_resting_on(parts, [id]), **dict(note)})


def facts(parts: Parts) -> Iterator[FactLine]:
    for change in parts.facts.changes():
        if change.producer != "rules":
            yield FactLine.model_validate(
                {
                    "type": "fact",
                    **_resting_on(parts, [change.source, *change.draws_on]),
                    **change.model_dump(exclude={"op", "source", "draws_on"}),
                    "change": _CHANGES[change.op],
                }
            )


def stretches(parts: Parts) -> Iterator[StretchLine]:
    for stretch in parts.stretches.all():
        resting = _resting_on(parts, [*stretch.sources, *stretch.draws_on])
        yield StretchLine.model_validate({"type": "stretch", **resting, "stretch": stretch})


def names(parts: Parts) -> Iterator[NamesLine]:
    def behind(seqs: Iterable[int]) -> dict[str, str]:
        return {message.id: basis_of([message]) for message in parts.log.by_seq(seqs)}

    for ruling in Rulings(parts.db).all():
        sources = {"sources": behind(ruling.sources), "other_sources": behind(ruling.other_sources)}
        yield NamesLine.model_validate({"type": "names", **ruling._asdict(), **sources})


def insights(parts: Parts) -> Iterator[InsightLine]:
    with parts.db.snapshot():
        lines = [
            InsightLine(type="insight", basis=basis_of(parts.log.by_id(one.sources)), **dict(one))
            for one in parts.knowledge.insights.all()
        ]
    yield from lines


def restore_note(restorer: Restorer, line: NoteLine) -> Outcome:
    if not (sources := _sources(restorer.parts, line)):
        return Outcome.ORPHAN
    note = Note(**line.model_dump(exclude={"type", "sources", "basis"}))
    if not restorer.parts.knowledge.notes.add(sources[0], note):
        return Outcome.KNOWN
    restorer.parts.knowledge.notes.state_as_fact(sources[0], note, set())
    return Outcome.STORED


def restore_fact(restorer: Restorer, line: FactLine) -> Outcome:
    parts = restorer.parts
    sources = _sources(parts, line)
    # A line that the user wrote and then corrected is superseded, and stays as history.
    is_users = line.producer in ("user", "import", "correction", "retraction")
    current = {message.id for message in parts.log.unchanged(sources)}
    if not sources or not (is_users or line.sources[0] in current):
        return Outcome.ORPHAN
    if line.matter is None:
        wording = line.model_dump(include=_WORDING)
        add_format_6_fact(parts.facts, sources, line.producer, line.change == "ended", wording)
        return Outcome.KNOWN
    op = next((op for op, change in _CHANGES.items() if change == line.change), "state")
    fields = line.model_dump(exclude={"type", "sources", "basis", "change"})
    try:
        change = Change(**fields, op=op, source=line.sources[0], draws_on=line.sources[1:])
    except ValueError:
        return Outcome.MALFORMED
    # A message that has been read here has facts of its own, in other words.
    if is_users or parts.stretches.unread(m.seq for m in sources if m.id == change.source):
        parts.facts.add(change)
    return Outcome.KNOWN


def restore_stretch(restorer: Restorer, line: StretchLine) -> Outcome:
    parts, stretch = restorer.parts, line.stretch
    sources = _sources(parts, line)
    if not sources or not _rests_within(stretch, parts.log.unchanged(sources)):
        return Outcome.ORPHAN
    read = [message.seq for message in sources if message.id in stretch.sources]
    if parts.stretches.unread(read) and parts.stretches.add(stretch):
        if stretch.producer == "reading":
            parts.facts.withdraw(read, ["rules", "selection"])
        return Outcome.STORED
    return Outcome.KNOWN


def restore_names(restorer: Restorer, line: NamesLine) -> Outcome:
    """What the user has said here of the same two names stands."""
    parts, rulings = restorer.parts, Rulings(restorer.parts.db)
    key, other_key = entity_key(line.name), entity_key(line.other)
    if key == other_key:
        return Outcome.MALFORMED
    if any(other_key in rulings.on(key, is_same=is_same) for is_same in (True, False)):
        return Outcome.KNOWN
    sources, other_sources = (
        tuple(m.seq for m in parts.log.by_id(behind) if basis_of([m]) == behind[m.id])
        for behind in (line.sources, line.other_sources)
    )
    if not (sources and other_sources):
        return Outcome.ORPHAN
    restorer.parts.knowledge.names.apply(
        Ruling(line.name, line.other, line.is_same, sources, other_sources)
    )
    return Outcome.STORED


def restore_insight(restorer: Restorer, line: InsightLine) -> Outcome:
    parts = restorer.parts
    if not (sources := _sources(parts, line)) or parts.log.unchanged(sources) != sources:
        return Outcome.ORPHAN
    times = {n: in_zone(getattr(line, n), parts.settings.zone) for n in ("start", "end")}
    insight = Insight(**line.model_dump(exclude={"type", "basis"}) | times)
    return Outcome.STORED if parts.knowledge.insights.add(insight) else Outcome.KNOWN


def _rests_within(stretch: Stretch, messages: Iterable[LoggedMessage]) -> bool:
    return {message.id for message in messages}.issuperset(stretch.sources)


def _resting_on(parts: Parts, ids: Sequence[str]) -> dict[str, object]:
    return {"sources": tuple(dict.fromkeys(ids)), "basis": basis_of(parts.log.by_id(ids))}


def _sources(parts: Parts, line: DerivedLine) -> list[LoggedMessage]:
    """None of them, if one has been forgotten or edited: the record would bring its words back."""
    sources = parts.log.by_id(line.sources)
    return sources if basis_of(sources) == line.basis and len(sources) == len(line.sources) else []


def basis_of(sources: Sequence[LoggedMessage]) -> str:
    return line_id(json.dumps(sorted((message.id, message.text) for message in sources)))
