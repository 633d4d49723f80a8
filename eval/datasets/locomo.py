"""LoCoMo: long conversations between two people, each with many questions."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from dateutil.parser import parse
from pydantic import BaseModel, TypeAdapter

from nca.eval.datasets.records import History, Question, read_json
from nca.memory_store.clock import DAY
from nca.memory_store.records import Message

NAME = "LoCoMo"
CREDIT = "Maharana et al., snap-research/locomo, CC BY-NC 4.0"
MARK = "qa"

CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open", 4: "single-hop", 5: "unanswerable"}

# Some citations are run together, or have a stray colon or zero: "D8:6; D9:17", "D:11:26".
_CITATION = re.compile(r"D:?0*(\d+):0*(\d+)")


def history(sample: dict[str, Any], number: int) -> History:
    name = str(sample.get("sample_id", number))
    messages = sorted(_messages(sample["conversation"]), key=_said_at)
    known = {message.id for message in messages}
    asked_at = _said_at(messages[-1]) + DAY
    questions = []
    for place, qa in enumerate(sample["qa"], start=1):
        cited = (f"D{s}:{t}" for s, t in _CITATION.findall(" ".join(qa.get("evidence", []))))
        category = CATEGORIES[int(qa["category"])]
        abstain = category == "unanswerable"
        questions.append(
            Question(
                id=f"{name}/{place}",
                text=qa["question"],
                at=asked_at,
                answer="" if abstain else str(qa["answer"]),
                category=category,
                evidence=frozenset(id for id in cited if id in known),
                abstain=abstain,
            )
        )
    return History(id=name, messages=tuple(messages), questions=tuple(questions))


class _Finding(BaseModel):
    question: str
    error_type: str


def wrongly_answered(audit: Path) -> set[str]:
    """The questions whose reference is wrong, by the errors file of dial481/locomo-audit."""
    findings = read_json(audit, TypeAdapter(list[_Finding]), "an audit of LoCoMo")
    return {one.question for one in findings if one.error_type != "WRONG_CITATION"}


def _messages(conversation: dict[str, Any]) -> Iterator[Message]:
    """The turns alone: the summaries, observations and image queries give answers away."""
    for session, turns in conversation.items():
        if not re.fullmatch(r"session_\d+", session):
            continue
        at = parse(conversation[f"{session}_date_time"]).replace(tzinfo=UTC)
        for turn in turns:
            caption = turn.get("blip_caption")
            text = f"{turn['text']} [shares {caption}]" if caption else turn["text"]
            if text.strip():
                yield Message(
                    text=text,
                    id=turn["dia_id"],
                    speaker=turn["speaker"],
                    at=at,
                    conversation=session,
                )


def _said_at(message: Message) -> datetime:
    assert message.at
    return message.at
