"""LongMemEval: one question for each history of chats between a user and an assistant."""

import re
from datetime import UTC, datetime
from typing import Any

from dateutil.parser import parse

from nca.eval.datasets.records import History, Question
from nca.memory_store.records import Message

NAME = "LongMemEval"
CREDIT = "Wu et al., xiaowu0162/LongMemEval, MIT"
MARK = "haystack_sessions"


def history(sample: dict[str, Any], number: int) -> History:
    """Sessions are renamed by their order in time: their own ids repeat, and mark the answer."""
    dates = map(_moment, sample["haystack_dates"])
    sessions = sorted(zip(dates, sample["haystack_sessions"], strict=True), key=lambda s: s[0])
    messages, evidence = [], set()
    for session, (at, turns) in enumerate(sessions, start=1):
        for place, turn in enumerate(turns, start=1):
            if not turn["content"].strip():
                continue
            id = f"{session}:{place}"
            messages.append(
                Message(
                    text=turn["content"], id=id, role=turn["role"], at=at, conversation=str(session)
                )
            )
            if turn.get("has_answer"):
                evidence.add(id)
    name = str(sample.get("question_id", number))
    question = Question(
        id=name,
        text=sample["question"],
        at=_moment(sample["question_date"]),
        answer=str(sample["answer"]),
        category=sample["question_type"],
        evidence=frozenset(evidence),
        abstain=name.endswith("_abs"),
    )
    return History(id=name, messages=tuple(messages), questions=(question,))


def _moment(written: str) -> datetime:
    """From "2023/05/30 (Tue) 18:40"."""
    return parse(re.sub(r"\(\w+\)", "", written)).replace(tzinfo=UTC)
