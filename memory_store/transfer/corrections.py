"""Takes in a line of a MEMORY.md: as news, as a correction of what was known, or not at all."""

import json

from nca.memory_store.clock import in_zone
from nca.memory_store.language.statements import CONFIDENCE, Statement, statements
from nca.memory_store.neocortex.entries import line_id
from nca.memory_store.neocortex.gathering import Known
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage, Message
from nca.memory_store.sleep.insights import CORRECTION, RETRACTION, Insights
from nca.memory_store.sleep.support import in_first_person
from nca.memory_store.transfer.derived import add_note
from nca.memory_store.transfer.lines import EntryLine
from nca.memory_store.transfer.restoring import Outcome, Restorer
from nca.memory_store.understanding.records import Fact

CONVERSATION = "memory-md"
IMPORT = "import"
CORRECTION_CONFIDENCE = 0.95
MORE_WORDS = 2
# It must not repeat the line, whose words may yet be forgotten.
STRUCK_OUT = "A line of MEMORY.md was struck out."


def absorb(restorer: Restorer, line: EntryLine) -> Outcome:
    """A stored line's id is that of its words, so the log and the tombstones both know it again."""
    parts, id = restorer.parts, line_id(line.text)
    is_edited = line.id not in (None, id) and _is_ours(line.id) and not line.struck
    if is_edited or (line.struck and not (line.until or line.is_history)):
        target = restorer.entries.pop(line.id or id, None)
        if target and not target.entry.until:
            return _correct(restorer, line, target)
    # An unchanged line says nothing that its source did not.
    ids = [id] if is_edited or not line.source else [id, line.source]
    if parts.log.by_id(ids):
        return Outcome.KNOWN
    if restorer.tombstones.has(*(("id", one) for one in ids)):
        return Outcome.FORGOTTEN
    if id in restorer.entries:
        return Outcome.KNOWN
    if is_edited:
        line = line.model_copy(update={"updated": None, "source": CORRECTION})
    message = _store(restorer, line, id)
    if not line.struck:
        for statement in _said_of_user(line.text):
            parts.facts.add(statement, [message], _confidence(line), IMPORT)
    return Outcome.STORED


def _correct(restorer: Restorer, line: EntryLine, target: Known) -> Outcome:
    parts, old = restorer.parts, target.entry
    if len(parts.log.unchanged(parts.log.by_id(old.sources))) < len(old.sources):
        return Outcome.ORPHAN
    replaces = old.sources[0] if target.note else line_id(old.text)
    producer = RETRACTION if line.struck else CORRECTION
    # The user is surer of a line that they have rewritten than the file was of the old one.
    changes = {
        "updated": max(restorer.now, old.updated),
        "confidence": CORRECTION_CONFIDENCE,
        "source": producer,
        "struck": False,
        "text": STRUCK_OUT if line.struck else line.text,
    }
    id = line_id(f"{STRUCK_OUT} {replaces}" if line.struck else line.text)
    # Words that were themselves corrected once can be put back, as a new message.
    while (same := parts.log.by_id([id])) and not parts.log.unchanged(same):
        id = line_id(id)
    if same:
        return Outcome.KNOWN
    if restorer.tombstones.has(("id", id)):
        return Outcome.FORGOTTEN
    message = _store(restorer, line.model_copy(update=changes), id, replaces)
    if target.note:
        _strike(parts, target.note, message)
    held = [fact for fact in target.facts if not fact.valid_to]
    for fact in held:
        _end(parts, fact, message, producer)
    if not line.struck:
        said = [one for fact in held if (one := _with_new_value(fact, line.text))]
        said = said or _said_of_user(line.text)
        if held and not (said or statements(line.text, None)):
            said = [Statement(subject=held[0].subject, relation="is corrected to", value=line.text)]
        worded = [one.model_copy(update={"wording": line.text}) for one in said]
        for statement in worded if len(said) == 1 else said:
            parts.facts.add(statement, [message], CORRECTION_CONFIDENCE, producer)
    if target.insight:
        Insights(parts).reword(target.insight, old.text if line.struck else line.text, producer)
        Insights(parts).rest_on(target.insight.id, [message.id])
    return Outcome.STORED


def _store(
    restorer: Restorer, line: EntryLine, id: str, replaces: str | None = None
) -> LoggedMessage:
    parts = restorer.parts
    at = in_zone(line.updated or restorer.now, parts.settings.zone)
    message, _ = parts.log.append(Message(text=line.text, at=at, conversation=CONVERSATION), id)
    add_note(
        parts,
        message,
        **line.model_dump(include={"section", "accessed", "agent", "owner"}),
        confidence=_confidence(line),
        source=line.source or IMPORT,
        imported_at=restorer.now,
        until=(line.until or at) if line.struck else None,
        replaces=replaces or (line.follows and line_id(line.follows)),
    )
    if line.struck:
        with parts.db.write() as sql:
            sql.execute("UPDATE messages SET superseded = 1 WHERE seq = ?", (message.seq,))
    else:
        restorer.new.append(message)
    return message


def _end(parts: Parts, fact: Fact, correction: LoggedMessage, producer: str) -> None:
    """The ending holds the old value, so it goes when the message that gave that value does."""
    ending = Statement(
        subject=fact.subject, relation=fact.relation, value=fact.value, change="ended"
    )
    sources = [*parts.log.by_id(fact.sources[-1:]), correction]
    parts.facts.add(ending, sources, CORRECTION_CONFIDENCE, producer)


def _strike(parts: Parts, seq: int, correction: LoggedMessage) -> None:
    """An imported line that was put right stays as history, and leaves recall."""
    with parts.db.write() as sql:
        endings = sql.execute(
            "SELECT * FROM claims WHERE seq = ? AND change = 'ended' AND producer = ?",
            (seq, CORRECTION),
        ).fetchall()
        parts.reader.remove([seq])
        # What it had itself put right stays ended.
        for row in endings:
            ending = Statement(**{n: row[n] for n in ("subject", "relation", "value", "change")})
            sources = parts.log.by_id(json.loads(row["sources"]))
            parts.facts.add(ending, sources, CORRECTION_CONFIDENCE, CORRECTION)
        parts.index.remove([seq])
        sql.execute("DELETE FROM work WHERE seq = ?", (seq,))
        sql.execute("UPDATE messages SET superseded = 1 WHERE seq = ?", (seq,))
        sql.execute("UPDATE notes SET until = ? WHERE seq = ?", (correction.at.timestamp(), seq))


def _with_new_value(fact: Fact, text: str) -> Statement | None:
    """For a line in which only the value was changed."""
    lead, found, _ = fact.text.rpartition(fact.value) if fact.value else ("", "", "")
    value = text.removeprefix(lead).rstrip(". ")
    if not (found and lead and value and text.startswith(lead)) or _has_more(value, fact.value):
        return None
    return Statement(subject=fact.subject, relation=fact.relation, value=value)


def _has_more(value: str, old: str) -> bool:
    """Whether a denial or a further clause was added, which is not a value."""
    words = value.split()
    return words[0] in ("not", "no", "never") or len(words) > len(old.split()) + MORE_WORDS


def _said_of_user(text: str) -> list[Statement]:
    """The rules read every message, but do not take "The user" for its speaker."""
    own = in_first_person(text)
    return statements(own, None) if own != text else []


def _is_ours(id: str | None) -> bool:
    """Another program's ids say nothing of whether a line was edited."""
    return id is not None and len(id) == len(line_id("")) and id.isalpha() and id.islower()


def _confidence(line: EntryLine) -> float:
    return CONFIDENCE if line.confidence is None else line.confidence
