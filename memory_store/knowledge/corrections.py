"""The user's last word on a fact. It is logged as a message, to be exported or forgotten."""

from datetime import datetime
from typing import Literal

from nca.memory_store.errors import TooLargeError
from nca.memory_store.knowledge.facts.records import FACT_EDITS, Change, Fact, digest
from nca.memory_store.knowledge.facts.timeline import Version
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.provisional import line_as_fact
from nca.memory_store.knowledge.stretches import is_written_as_fact
from nca.memory_store.records import LoggedMessage, Message, checked_text
from nca.memory_store.text.dates import time_references
from nca.memory_store.text.words import content_words

LONGEST_FACT = 2000
# It must not repeat the fact, whose words may yet be forgotten.
STRUCK_OUT = "A fact was struck out."

Correction = Literal["state", "end", "remove"]


def edit_fact(knowledge: Knowledge, id: str, text: str) -> Fact:
    if len(text := " ".join(checked_text(text, "fact").split())) > LONGEST_FACT:
        raise TooLargeError(f"A fact may have {LONGEST_FACT:,} characters. Shorten it.")
    with knowledge.file.db.write():
        version = knowledge.facts.version(id)
        if (fact := version.fact()).text == text:
            return fact
        message = log_correction(knowledge, version, text, FACT_EDITS)
        is_over = fact.valid_to is not None and fact.valid_to <= message.at
        correct(knowledge, version, "state", message, in_the_past=is_over)
        knowledge.intake.admit([message])
    knowledge.intake.encode([message])
    return knowledge.facts.resting_on([message.id])[-1]


def remove_fact(knowledge: Knowledge, id: str) -> None:
    with knowledge.file.db.write():
        version = knowledge.facts.version(id)
        correct(
            knowledge, version, "remove", log_correction(knowledge, version, STRUCK_OUT, FACT_EDITS)
        )


def log_correction(
    knowledge: Knowledge, of: Version | None, text: str, conversation: str
) -> LoggedMessage:
    """Dated no earlier than what it corrects, which a wrong clock may have put ahead."""
    at = max(knowledge.file.clock(), of.changes[-1].said_at) if of else knowledge.file.clock()
    # It stays in the scope of what it corrects.
    metadata = knowledge.file.log.get(of.changes[-1].source).metadata if of else {}
    correction = Message(text=text, at=at, conversation=conversation, metadata=metadata)
    return knowledge.file.log.append(correction)[0]


def correct(
    knowledge: Knowledge,
    version: Version,
    how: Correction,
    message: LoggedMessage,
    *,
    in_the_past: bool = False,
) -> None:
    """With `state`, the message is the fact's new text. Otherwise it only records the deed.

    The new text holds from now on, or with `in_the_past` for as long as the old one did.
    """
    fact, facts = version.fact(), knowledge.facts
    word = version.first.users_word(message)
    sources = knowledge.file.log.by_id(fact.sources)
    own = {stem for change in version.changes for stem in content_words(change.text)}
    for source in sources:
        facts.add(word.overruling(own, source))
    if how != "state" or in_the_past:
        facts.add(word.model_copy(update={"op": "end" if how == "end" else "remove"}))
    if how == "state":
        facts.add(_reworded(knowledge, fact, word, message, in_the_past))
    retire_sources(knowledge, sources)
    if how != "state":
        retire(knowledge, [message])


def retire_sources(knowledge: Knowledge, sources: list[LoggedMessage]) -> None:
    """What retold a fact that the user has corrected must not go on telling it."""
    knowledge.insights.drop_resting_on(source.id for source in sources)
    knowledge.stretches.drop_gists(source.seq for source in sources)
    retire(knowledge, [source for source in sources if is_written_as_fact(source)])


def retire(knowledge: Knowledge, lines: list[LoggedMessage]) -> None:
    """A written line that was put right stays as history, and leaves recall."""
    seqs = [line.seq for line in lines]
    with knowledge.file.db.write():
        knowledge.intake.withdraw(seqs)
        knowledge.search.index.remove(seqs)
        knowledge.file.pending.cancel(seqs)
        knowledge.file.log.set_superseded(seqs)


def _reworded(
    knowledge: Knowledge, fact: Fact, word: Change, message: LoggedMessage, in_the_past: bool
) -> Change:
    """Of the old fact it keeps nothing that the new words do not say, bar its kind."""
    read = line_as_fact(knowledge.facts, message, "user")
    kept = {"kind": fact.kind, "section": fact.section, "matter": word.matter}
    dates: dict[str, datetime | None] = {"valid_from": None}
    if in_the_past:
        dates = {"valid_from": fact.valid_from, "valid_to": fact.valid_to}
    elif fact.happens_at:
        dates |= _new_date(fact, message)
    identity = {"version": digest(message.id), "confidence": word.confidence}
    return read.model_copy(update=kept | dates | identity)


def _new_date(fact: Fact, message: LoggedMessage) -> dict[str, datetime | None]:
    if not (told := time_references(message.text, message.at)):
        return {"happens_at": fact.happens_at, "valid_to": fact.valid_to}
    is_ahead = fact.kind == "plan" and told[0].end > message.at
    return {"happens_at": told[0].start, "valid_to": told[0].end if is_ahead else None}
