"""What a model or the user has made of the messages, which rules alone could not make again."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pydantic import Field

from nca.memory_store.clock import in_zone
from nca.memory_store.knowledge.facts.records import Change, FactKind, Section
from nca.memory_store.knowledge.format_6 import add_format_6_fact
from nca.memory_store.knowledge.graph.rulings import Ruling
from nca.memory_store.knowledge.insights import Insight, InsightKind
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.notes import Note
from nca.memory_store.knowledge.stretches import Stretch
from nca.memory_store.records import (
    LoggedMessage,
    Name,
    Text,
    Words,
)
from nca.memory_store.text.entities import entity_key
from nca.memory_store.transfer.records.base import (
    Count,
    Date,
    ExportRecord,
    OptionalDate,
    Restored,
    Share,
    basis_of,
)

_WORDING = {"text", "subject", "relation", "value"}
_CHANGES = {"state": "holds", "end": "ended", "remove": "removed", "overruled": "overruled"}


class DerivedRecord(ExportRecord):
    """`sources` are memory ids, and `basis` is a hash of their text when this was made of it."""

    sources: tuple[Name, ...] = Field(min_length=1)
    basis: Name


class FactRecord(DerivedRecord):
    """One saying of a fact that the rules would not find again. It quotes its first source."""

    type: str = "fact"
    text: Words
    subject: Words
    relation: Words
    value: Words
    change: Literal["holds", "adds", "replaces", "ended", "removed", "overruled"]
    confidence: Share
    producer: Name
    # Format 6 had none of these.
    matter: Name | None = None
    version: Name | None = None
    kind: FactKind = "fact"
    section: Section = "Knowledge"
    quote: Words = ""
    revision: Count = 0
    said_at: OptionalDate = None
    valid_from: OptionalDate = None
    valid_to: OptionalDate = None
    happens_at: OptionalDate = None


class StretchRecord(DerivedRecord):
    type: str = "stretch"
    stretch: Stretch


class NamesRecord(ExportRecord):
    """The user's merge or split. For each name, the memory ids behind it and a hash of each."""

    type: str = "names"
    name: Name
    other: Name
    is_same: bool
    sources: dict[Name, Name]
    other_sources: dict[Name, Name]


class InsightRecord(DerivedRecord):
    type: str = "insight"
    id: Name
    kind: InsightKind
    title: Words
    text: Text
    start: Date
    end: Date
    weight: Share
    producer: Name


class NoteRecord(DerivedRecord):
    """What a MEMORY.md said of the line that is this record's one source."""

    type: str = "note"
    section: Section
    confidence: Share
    accessed: Count
    source: Name
    imported_at: Date
    until: OptionalDate = None
    replaces: Name | None = None
    agent: Name | None = None
    owner: Name | None = None


class KnowledgeTransfer:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._log = knowledge.file.log

    def dump_names(self) -> Iterator[NamesRecord]:
        def behind(seqs: Iterable[int]) -> dict[str, str]:
            return {message.id: basis_of([message]) for message in self._log.by_seq(seqs)}

        for name, other, is_same, sources, other_sources in self._knowledge.names.rulings.all():
            yield NamesRecord(
                name=name,
                other=other,
                is_same=is_same,
                sources=behind(sources),
                other_sources=behind(other_sources),
            )

    def restore_names(self, record: NamesRecord) -> Restored:
        """What the user has said here of the same two names stands."""
        names = self._knowledge.names
        key, other_key = entity_key(record.name), entity_key(record.other)
        if key == other_key:
            return Restored.MALFORMED
        if any(other_key in names.rulings.on(key, is_same=is_same) for is_same in (True, False)):
            return Restored.KNOWN
        sources, other_sources = (
            tuple(m.seq for m in self._log.by_id(behind) if basis_of([m]) == behind[m.id])
            for behind in (record.sources, record.other_sources)
        )
        if not (sources and other_sources):
            return Restored.ORPHAN
        names.apply(Ruling(record.name, record.other, record.is_same, sources, other_sources))
        return Restored.STORED

    def dump_facts(self) -> Iterator[FactRecord]:
        for change in self._knowledge.facts.changes():
            if change.producer != "rules":
                yield FactRecord.model_validate(
                    self._resting_on([change.source, *change.draws_on])
                    | change.model_dump(exclude={"op", "source", "draws_on"})
                    | {"change": _CHANGES[change.op]}
                )

    def restore_fact(self, record: FactRecord) -> Restored:
        facts, sources = self._knowledge.facts, self._sources(record)
        # A line that the user wrote and then corrected is superseded, and stays as history.
        is_users = record.producer in ("user", "import", "correction", "retraction")
        current = {message.id for message in self._log.unchanged(sources)}
        if not sources or not (is_users or record.sources[0] in current):
            return Restored.ORPHAN
        if record.matter is None:
            wording = record.model_dump(include=_WORDING)
            add_format_6_fact(facts, sources, record.producer, record.change == "ended", wording)
            return Restored.KNOWN
        op = next((op for op, change in _CHANGES.items() if change == record.change), "state")
        fields = record.model_dump(exclude={"type", "sources", "basis", "change"})
        try:
            change = Change(**fields, op=op, source=record.sources[0], draws_on=record.sources[1:])
        except ValueError:
            return Restored.MALFORMED
        # A message that has been read here has facts of its own, in other words.
        quoted = (message.seq for message in sources if message.id == change.source)
        if is_users or self._knowledge.stretches.unread(quoted):
            facts.add(change)
        return Restored.KNOWN

    def dump_stretches(self) -> Iterator[StretchRecord]:
        for stretch in self._knowledge.stretches.all():
            resting = self._resting_on([*stretch.sources, *stretch.draws_on])
            yield StretchRecord.model_validate(resting | {"stretch": stretch})

    def restore_stretch(self, record: StretchRecord) -> Restored:
        stretches, stretch = self._knowledge.stretches, record.stretch
        sources = self._sources(record)
        current = {message.id for message in self._log.unchanged(sources)}
        if not sources or not current.issuperset(stretch.sources):
            return Restored.ORPHAN
        read = [message.seq for message in sources if message.id in stretch.sources]
        if not (stretches.unread(read) and stretches.add(stretch)):
            return Restored.KNOWN
        if stretch.producer == "reading":
            self._knowledge.facts.withdraw(read, ["rules", "selection"])
        return Restored.STORED

    def dump_notes(self) -> Iterator[NoteRecord]:
        for id, note in self._knowledge.notes.all().items():
            yield NoteRecord.model_validate(self._resting_on([id]) | dict(note))

    def restore_note(self, record: NoteRecord) -> Restored:
        if not (sources := self._sources(record)):
            return Restored.ORPHAN
        note = Note(**record.model_dump(exclude={"type", "sources", "basis"}))
        if not self._knowledge.notes.add(sources[0], note):
            return Restored.KNOWN
        self._knowledge.notes.state_as_fact(sources[0], note, set())
        return Restored.STORED

    def dump_insights(self) -> list[InsightRecord]:
        with self._knowledge.file.db.snapshot():
            return [
                InsightRecord(basis=basis_of(self._log.by_id(one.sources)), **dict(one))
                for one in self._knowledge.insights.all()
            ]

    def restore_insight(self, record: InsightRecord) -> Restored:
        if not (sources := self._sources(record)) or self._log.unchanged(sources) != sources:
            return Restored.ORPHAN
        zone = self._knowledge.file.settings.zone
        times = {"start": in_zone(record.start, zone), "end": in_zone(record.end, zone)}
        insight = Insight(**record.model_dump(exclude={"type", "basis"}) | times)
        return Restored.STORED if self._knowledge.insights.add(insight) else Restored.KNOWN

    def _resting_on(self, ids: Sequence[str]) -> dict[str, object]:
        return {"sources": tuple(dict.fromkeys(ids)), "basis": basis_of(self._log.by_id(ids))}

    def _sources(self, record: DerivedRecord) -> list[LoggedMessage]:
        """None of them, if one has been forgotten or edited."""
        sources = self._log.by_id(record.sources)
        is_intact = basis_of(sources) == record.basis and len(sources) == len(record.sources)
        return sources if is_intact else []
