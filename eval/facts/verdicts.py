"""Holding a memory's facts against a life's labels: by a judge, or else by marker words."""

import json
from collections.abc import Sequence

from nca.eval.facts.lives import Label, Life
from nca.memory_store.knowledge.answers import Answer
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.text.words import content_words

JUDGE_TOKENS = 4000


class Fault(Answer):
    entry: int
    why: str


class Verdict(Answer):
    """Numbers from 1: of the life's labels, and in `faults` of the memory's facts."""

    known: list[int]
    stale: list[int]
    untrue: list[int]
    faults: list[Fault]


async def judged(ask: Ask, life: Life, held: Sequence[Fact]) -> Verdict:
    transcript = (
        f"{m.at:%Y-%m-%d} {m.role}: {json.dumps(m.text, ensure_ascii=False)}"
        for m in life.history.messages
    )
    return await ask(
        "facts_judge",
        Verdict,
        JUDGE_TOKENS,
        transcript="\n".join(transcript),
        today=life.history.questions[0].at.date(),
        memory=_numbered(
            [f"({fact.kind}, said {fact.said_at.date()}) {fact.text}" for fact in held]
        ),
        facts=_numbered([label.fact for label in life.facts]),
        stale=_numbered([label.fact for label in life.stale]),
        untrue=_numbered([label.fact for label in life.untrue]),
    )


def by_markers(life: Life, held: Sequence[Fact]) -> Verdict:
    """It cannot tell "lives in Leeds" from "left Leeds", so it passes over events."""

    def matching(labels: Sequence[Label], facts: Sequence[Fact]) -> list[int]:
        worded = {word for fact in facts for word in content_words(fact.text)}
        return [
            number
            for number, label in enumerate(labels, start=1)
            if not worded.isdisjoint(content_words(" ".join(label.marker)))
        ]

    states = [fact for fact in held if fact.kind != "event"]
    return Verdict(
        known=matching(life.facts, held),
        stale=matching(life.stale, states),
        untrue=matching(life.untrue, held),
        faults=[],
    )


def _numbered(texts: Sequence[str]) -> str:
    return "\n".join(f"{number}. {text}" for number, text in enumerate(texts, start=1)) or "(none)"
