"""Watches the agent's own replies: corrections, unsupported claims, dodges and repetition."""

import re

from pydantic import Field

from nca.memory_store.language.entities import entity_names
from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Record
from nca.subminds.contract import Ask, Finding, FinishedTurn, Memory
from nca.subminds.reading import QUOTE_CHARACTERS, assertions, stems, told_about

REPEATED_OVERLAP = 0.8
FEWEST_WORDS_TO_JUDGE = 4

_ADDRESSES_THE_USER = re.compile(r"\byour?\b", re.I)
_RECOLLECTS = re.compile(r"\b(?:you (?:told me|said|mentioned)|I remember|as I recall)\b", re.I)
_ADMITS_IGNORANCE = re.compile(r"(?:n't|not|never) (?:know|sure|have|told|mention|recall)", re.I)
_NUMBER = re.compile(r"\b\d[\d,.:]*\d\b|\b\d\b")


class Check(Record):
    unsupported: str = Field(max_length=120)


async def analyse(turn: FinishedTurn, memory: Memory) -> Finding | None:
    if turn.percept.kind == "correction" and turn.earlier:
        return Finding(text="The user corrected you. Keep to their version.", urgency=0.8)
    for detail in _unseen_details(turn):
        told = await memory.run(told_about, detail, turn.message.at, turn.message.id)
        if not stems(detail) <= stems(*(hit.passage for hit in told)):
            return _unsupported(detail, turn)
    if _dodged(turn):
        question = quoted(turn.percept.driving_question or "", QUOTE_CHARACTERS)
        return Finding(text=f"You have not answered {question} yet.", sources=(turn.message.id,))
    if _repeats_itself(turn):
        return Finding(text="You are repeating yourself. Say something new.", urgency=0.4)
    return None


async def deepen(
    turn: FinishedTurn, memory: Memory, found: Finding | None, ask: Ask
) -> Finding | None:
    """Catches invented details that are neither names nor numbers."""
    if found or not _claims(turn):
        return None
    evidence = _evidence(turn)
    check = await ask(
        "metacognition", Check, evidence=quoted(" ".join(evidence)), reply=quoted(turn.reply, 400)
    )
    claim = check.unsupported.strip()
    if claim and claim in turn.reply and stems(claim) - stems(*evidence):
        return _unsupported(claim, turn)
    return None


def _unsupported(claim: str, turn: FinishedTurn) -> Finding:
    return Finding(
        text=f"You said {quoted(claim, QUOTE_CHARACTERS)}, but nothing in memory supports it. "
        "Treat it as a guess, and say so.",
        urgency=0.9,
        sources=(turn.message.id,),
    )


def _evidence(turn: FinishedTurn) -> list[str]:
    recalled = [hit.passage for hit in turn.hits]
    return [*recalled, turn.message.text, *(exchange.message.text for exchange in turn.earlier)]


def _claims(turn: FinishedTurn) -> list[str]:
    """Sentences of the reply that tell the user something about their own life."""
    if turn.used_tools:
        return []
    marker = _ADDRESSES_THE_USER if turn.percept.personal else _RECOLLECTS
    return [
        s for s in assertions(turn.reply) if marker.search(s) and not _ADMITS_IGNORANCE.search(s)
    ]


def _unseen_details(turn: FinishedTurn) -> list[str]:
    dates = [f"{hit.at.day} {hit.at:%B %Y}" for hit in turn.hits]
    seen = stems(*_evidence(turn), *dates)
    details = [
        d for claim in _claims(turn) for d in (*entity_names(claim), *_NUMBER.findall(claim))
    ]
    return [detail for detail in details if not stems(detail) <= seen][:3]


def _dodged(turn: FinishedTurn) -> bool:
    question = turn.percept.driving_question
    if not question or not turn.reply or _ADMITS_IGNORANCE.search(turn.reply):
        return False
    said = stems(*assertions(turn.reply))
    on_topic = said & stems(question, *(hit.passage for hit in turn.hits))
    # A few words with nothing of the question in them are most likely the bare answer.
    return not assertions(turn.reply) or (len(said) >= FEWEST_WORDS_TO_JUDGE and not on_topic)


def _repeats_itself(turn: FinishedTurn) -> bool:
    said = stems(turn.reply)
    return len(said) >= FEWEST_WORDS_TO_JUDGE and any(
        len(said & before) / len(said | before) >= REPEATED_OVERLAP
        for before in (stems(exchange.reply) for exchange in turn.earlier)
    )
