"""Anyone's own conversations and questions, in the format of docs/reference/formats.md."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from nca.configs import wording
from nca.eval.datasets.records import UNASKED, Exchange, History, Question, Wordings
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
    lead_in: Text | list[Text] | None = None
    needs: tuple[_Wordings, ...] = ()
    stale: tuple[_Wordings, ...] = ()
    wrong: str = ""


class _Unasked(Record):
    text: Text
    should: str = ""
    evidence: frozenset[str] = frozenset()
    # Words of which a reply that heeds the evidence is likely to hold one.
    marker: tuple[str, ...] = ()

    def asked(self) -> _Asked:
        needs = (self.marker,) if self.marker else ()
        return _Asked(
            text=self.text,
            answer=self.should,
            category=UNASKED,
            evidence=self.evidence,
            needs=needs,
        )


class _Sample(Record):
    id: Name | None = None
    note: str = ""
    asked_at: _Moment | None = None
    conversations: list[_Conversation] = Field(min_length=1)
    questions: list[_Asked] = []
    unasked: list[_Unasked] = []
    # `nca eval facts` reads these.
    facts: object = None
    stale: object = None
    untrue: object = None


def history(sample: dict[str, Any], number: int) -> History:
    own = _Sample.model_validate(sample)
    name, every = own.id or str(number), [*own.questions, *(one.asked() for one in own.unasked)]
    if not every:
        raise ValueError("it has no `questions`")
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
    if unknown := {id for asked in every for id in asked.evidence} - ids:
        raise ValueError(f"the evidence {min(unknown)!r} names no message")
    asked_at = own.asked_at or timed[-1][0] + DAY
    if asked_at < timed[-1][0]:
        raise ValueError("asked_at is before the last message")
    questions = tuple(
        Question(**dict(asked) | {"lead_in": _lead_in(asked)}, id=f"{name}/{place}", at=asked_at)
        for place, asked in enumerate(every, start=1)
    )
    messages = tuple(message for _, message in timed)
    return History(id=name, messages=messages, questions=questions, note=own.note)


def _lead_in(asked: _Asked) -> tuple[Exchange, ...]:
    """The user and the assistant speak in turn. A missing last reply is an acknowledgement."""
    lines = [asked.lead_in] if isinstance(asked.lead_in, str) else asked.lead_in or []
    replies = [*lines[1::2], wording("evaluation", "acknowledgement")]
    pairs = zip(lines[::2], replies, strict=False)
    return tuple(Exchange(said=said, reply=reply) for said, reply in pairs)
