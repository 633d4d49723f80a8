"""Watches for what cannot all be true: conflicts, dates that do not add up, missing premises."""

import re
from datetime import datetime
from typing import Literal

from nca.memory_store.language.dates import TimeSpan, tense
from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Record
from nca.subminds.contract import Ask, Finding, FinishedTurn, Memory
from nca.subminds.reading import QUOTE_CHARACTERS, assertions, split, stems, told_about

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_CALENDAR_DATE = re.compile(r"\d")


class Comparison(Record):
    verdict: Literal["compatible", "conflict"]


async def analyse(turn: FinishedTurn, memory: Memory) -> Finding | None:
    message = turn.message
    for span in turn.percept.times:
        if slip := _date_slip(span, message.text, message.at):
            return Finding(text=f"{slip} Check which is meant.", urgency=0.7, sources=(message.id,))
    return await _missing_premise(turn, memory)


async def deepen(
    turn: FinishedTurn, memory: Memory, found: Finding | None, ask: Ask
) -> Finding | None:
    """Catches a conflict with something that was said before."""
    said = " ".join(assertions(turn.message.text))
    if found or turn.percept.kind not in ("statement", "correction") or not said:
        return None
    told = await memory.run(told_about, said, turn.message.at, turn.message.id)
    if not told or len(stems(told[0].passage) & stems(said)) < 2:
        return None
    answer = await ask(
        "deductive", Comparison, earlier=quoted(told[0].passage), message=quoted(said)
    )
    return _conflict(told[0].passage, (told[0].id,), turn) if answer.verdict == "conflict" else None


def _conflict(earlier: str, sources: tuple[str, ...], turn: FinishedTurn) -> Finding:
    return Finding(
        text=f"What the user last said differs from this, known before: "
        f"{quoted(earlier, QUOTE_CHARACTERS)}. It may have changed.",
        urgency=0.8,
        sources=(*sources, turn.message.id),
    )


def _date_slip(span: TimeSpan, text: str, now: datetime) -> str | None:
    sentence = next((s for s in assertions(text) if span.phrase in s), None)
    if sentence is None or not _CALENDAR_DATE.search(span.phrase):
        return None
    date = f"{span.start.day} {span.start:%B %Y}"
    named = [day for day in _WEEKDAYS if day in sentence]
    actual = _WEEKDAYS[span.start.weekday()]
    if len(named) == 1 and named != [actual] and (span.end - span.start).days == 1:
        return f"The user said {named[0]}, but {date} is a {actual}."
    if tense(sentence) == "future" and span.end < now:
        return f"The user spoke of {quoted(span.phrase)} as still to come, but it has passed."
    return None


async def _missing_premise(turn: FinishedTurn, memory: Memory) -> Finding | None:
    """A question that takes for granted somebody whom the user never introduced."""
    question = turn.percept.driving_question
    if not (question and turn.percept.personal):
        return None
    introduced = stems(
        *(sentence for sentence in split(turn.message.text) if sentence not in question)
    )
    for name in turn.percept.entities[:3]:
        told = await memory.run(told_about, name, turn.message.at, turn.message.id)
        if not stems(name) & (introduced | stems(*(hit.passage for hit in told))):
            return Finding(
                text=f"The user asked about {quoted(name)}, but has never told you of it.",
                urgency=0.6,
                sources=(turn.message.id,),
            )
    return None
