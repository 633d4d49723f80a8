"""Anyone's own conversations and questions, in the format of docs/evaluation.md."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from nca.eval.datasets.records import History, Question, Wordings
from nca.memory_store.clock import DAY, in_zone
from nca.memory_store.records import Message, Moment, Name, Record, Role, Text

NAME = "Own conversations"
CREDIT = ""
MARK = "conversations"

BETWEEN_MESSAGES = timedelta(minutes=1)

_Moment = Annotated[Moment, AfterValidator(lambda moment: in_zone(moment, UTC))]
_Wordings = Annotated[Wordings, BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Said(Record):
    text: Text
    id: Name | None = None
    role: Role = "user"
    speaker: Name | None = None


class _Conversation(Record):
    at: _Moment
    messages: list[
        Annotated[_Said, BeforeValidator(lambda v: {"text": v} if isinstance(v, str) else v)]
    ] = Field(min_length=1)


class _Asked(Record):
    text: Text
    answer: str = Field(default="", coerce_numbers_to_str=True)
    category: Name = "other"
    abstain: bool = False
    evidence: frozenset[str] = frozenset()
    lead_in: Text | None = None
    needs: tuple[_Wordings, ...] = ()
    stale: tuple[_Wordings, ...] = ()
    wrong: str = ""


class _Sample(Record):
    id: Name | None = None
    note: str = ""
    asked_at: _Moment | None = None
    conversations: list[_Conversation] = Field(min_length=1)
    questions: list[_Asked] = Field(min_length=1)


def history(sample: dict[str, Any], number: int) -> History:
    own = _Sample.model_validate(sample)
    name = own.id or str(number)
    timed: list[tuple[datetime, Message]] = []
    for session, conversation in enumerate(own.conversations, start=1):
        for place, said in enumerate(conversation.messages):
            at = conversation.at + place * BETWEEN_MESSAGES
            fields = dict(said) | {"id": said.id or f"{session}:{place + 1}"}
            timed.append((at, Message(**fields, at=at, conversation=str(session))))
    timed.sort(key=lambda pair: pair[0])
    ids = {message.id for _, message in timed}
    if len(ids) < len(timed):
        raise ValueError("two messages have the same id")
    if unknown := {id for asked in own.questions for id in asked.evidence} - ids:
        raise ValueError(f"the evidence {min(unknown)!r} names no message")
    asked_at = own.asked_at or timed[-1][0] + DAY
    if asked_at < timed[-1][0]:
        raise ValueError("asked_at is before the last message")
    questions = tuple(
        Question(**dict(asked), id=f"{name}/{place}", at=asked_at)
        for place, asked in enumerate(own.questions, start=1)
    )
    messages = tuple(message for _, message in timed)
    return History(id=name, messages=messages, questions=questions, note=own.note)
