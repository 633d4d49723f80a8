"""Export records for what cannot be made again from the messages by rule alone."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from nca.memory_store.clock import from_seconds, in_zone
from nca.memory_store.language.statements import Statement
from nca.memory_store.neocortex.entries import line_id
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage
from nca.memory_store.sleep.insights import Insights
from nca.memory_store.sleep.records import Insight
from nca.memory_store.transfer.dumping import PAGE
from nca.memory_store.transfer.lines import DerivedLine, FactLine, InsightLine, NoteLine
from nca.memory_store.transfer.restoring import Outcome, Restorer
from nca.memory_store.understanding.reader import RULES


def notes(parts: Parts) -> Iterator[NoteLine]:
    yield from _paged(
        parts,
        NoteLine,
        """SELECT seq AS key, json_array(id) AS sources, section, confidence, accessed, source,
                  imported_at, until, replaces, agent, owner
           FROM notes JOIN messages USING (seq)""",
        "note",
    )


def facts(parts: Parts) -> Iterator[FactLine]:
    yield from _paged(
        parts,
        FactLine,
        f"""SELECT id AS key, sources, text, subject, relation, value, change, confidence, producer
            FROM claims WHERE producer != '{RULES}'""",
        "fact",
    )


def insights(parts: Parts) -> Iterator[InsightLine]:
    with parts.db.snapshot():
        lines = [
            InsightLine(type="insight", basis=_basis(parts.log.by_id(one.sources)), **dict(one))
            for one in Insights(parts).all()
        ]
    yield from lines


def restore_note(restorer: Restorer, line: NoteLine) -> Outcome:
    if not (sources := _sources(restorer.parts, line)):
        return Outcome.ORPHAN
    fields = line.model_dump(exclude={"type", "sources", "basis"})
    return Outcome.STORED if add_note(restorer.parts, sources[0], **fields) else Outcome.KNOWN


def add_note(parts: Parts, message: LoggedMessage, **fields: Any) -> bool:
    for name in ("imported_at", "until"):
        fields[name] = fields[name] and in_zone(fields[name], parts.settings.zone).timestamp()
    with parts.db.write() as sql:
        added = sql.execute(
            """INSERT OR IGNORE INTO notes
               VALUES (:seq, :section, :confidence, :accessed, :source,
                       :imported_at, :until, :replaces, :agent, :owner)""",
            {"seq": message.seq, **fields},
        ).rowcount
        if added:
            sql.execute(
                "UPDATE claims SET confidence = ? WHERE seq = ?",
                (fields["confidence"], message.seq),
            )
            # So that the next turn of any conversation knows of it.
            sql.execute("DELETE FROM openings")
    return bool(added)


def restore_fact(restorer: Restorer, line: FactLine) -> Outcome:
    parts = restorer.parts
    sources = _sources(parts, line)
    # A correction that was corrected in its turn is superseded, and what it ended stays ended.
    if not sources or (line.change != "ended" and parts.log.unchanged(sources) != sources):
        return Outcome.ORPHAN
    fields = line.model_dump(include={"subject", "relation", "value", "change"})
    parts.facts.add(Statement(**fields, wording=line.text), sources, line.confidence, line.producer)
    return Outcome.KNOWN


def restore_insight(restorer: Restorer, line: InsightLine) -> Outcome:
    parts = restorer.parts
    if not (sources := _sources(parts, line)) or parts.log.unchanged(sources) != sources:
        return Outcome.ORPHAN
    times = {n: in_zone(getattr(line, n), parts.settings.zone) for n in ("start", "end")}
    insight = Insight(**line.model_dump(exclude={"type", "basis"}) | times)
    return Outcome.STORED if Insights(parts).add(insight) else Outcome.KNOWN


def _paged(parts: Parts, line: type[Any], select: str, kind: str) -> Iterator[Any]:
    last = 0
    while True:
        page = []
        with parts.db.snapshot():
            for row in parts.db.read(
                f"SELECT * FROM ({select}) WHERE key > ? ORDER BY key LIMIT ?", (last, PAGE)
            ):
                fields = dict(row, sources=json.loads(row["sources"]))
                last = fields.pop("key")
                for name in fields.keys() & {"imported_at", "until"}:
                    fields[name] = None if row[name] is None else from_seconds(row[name])
                page.append(
                    line(type=kind, basis=_basis(parts.log.by_id(fields["sources"])), **fields)
                )
        if not page:
            return
        yield from page


def _sources(parts: Parts, line: DerivedLine) -> list[LoggedMessage]:
    """None of them, if one has been forgotten or edited: the record would bring its words back."""
    sources = parts.log.by_id(line.sources)
    return sources if _basis(sources) == line.basis else []


def _basis(sources: Sequence[LoggedMessage]) -> str:
    return line_id(json.dumps(sorted((message.id, message.text) for message in sources)))
