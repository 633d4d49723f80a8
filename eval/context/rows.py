"""The four kinds of case, each as histories to store and requests to send."""

import json
import random
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from nca.configs import wording
from nca.eval.datasets import History, Question, load, longmemeval, own
from nca.eval.datasets.files import histories
from nca.memory_store.clock import DAY
from nca.memory_store.errors import InvalidInputError, explain
from nca.memory_store.records import Message, Text

T = TypeVar("T")

TALK_MESSAGES = 600
TALK_BEGINS = datetime(2025, 1, 6, 9, tzinfo=UTC)
HALF_A_YEAR = 182 * DAY
# Nothing is planted in the last weeks before it is needed.
WEEKS_LATER = 21 * DAY
BETWEEN_MESSAGES = timedelta(minutes=1)


class Row(NamedTuple):
    """Each history is added to `talk`, which is the same in every row that has any."""

    name: str
    histories: Sequence[History]
    talk: tuple[Message, ...] = ()
    credit: str = ""


class _Unasked(BaseModel):
    text: Text
    evidence: list[str] = Field(min_length=1)


class _Life(BaseModel):
    conversations: list[dict[str, object]]
    unasked: list[_Unasked] = Field(min_length=1)


class _Preference(BaseModel):
    preference: Text
    question: Text


class _Remark(BaseModel):
    remark: Text
    message: Text


class _Remarks(BaseModel):
    remarks: list[_Remark]


def lives(paths: Sequence[Path]) -> Row:
    files = [
        f for path in paths for f in (sorted(path.glob("*.json")) if path.is_dir() else [path])
    ]
    if not files:
        raise InvalidInputError(f"There is no .json file in {paths[0]}.")
    return Row("lives: unasked requests", list(map(_life, files)))


def locomo(path: Path, limit: int | None) -> Row:
    dataset = load(path, limit)
    return Row(f"{dataset.name}: questions", dataset.histories, credit=dataset.credit)


def preferences(path: Path, talk: tuple[Message, ...], sets: int) -> Row:
    """A set has one preference of each topic, so that no two contradict each other."""
    topics = _read(path, TypeAdapter(dict[str, list[_Preference]]), "a PrefEval file")
    shuffled = [random.Random(topic).sample(found, len(found)) for topic, found in topics.items()]
    chosen = list(zip(*filter(None, shuffled), strict=False))[:sets]
    if not chosen:
        raise InvalidInputError(f"{path} holds no preferences.")
    planted = [
        _planted(f"preferences-{number}", [(one.preference, one.question) for one in group])
        for number, group in enumerate(chosen, start=1)
    ]
    return Row("preferences", planted, talk, "Zhao et al., amazon-science/PrefEval, CC BY-NC 4.0")


def remarks(path: Path | None, talk: tuple[Message, ...]) -> Row:
    path = path or Path(__file__).with_name("remarks.json")
    told = _read(path, TypeAdapter(_Remarks), "a file of remarks").remarks
    return Row(
        "telling remarks", [_planted("remarks", [(r.remark, r.message) for r in told])], talk
    )


def unrelated_talk(path: Path) -> tuple[Message, ...]:
    """The first conversations of a LongMemEval file that answer nothing, over half a year."""
    sessions: list[list[Message]] = []
    for session in _sessions(path):
        if (wanted := TALK_MESSAGES - sum(map(len, sessions))) <= 0:
            break
        sessions.append(session[:wanted])
    if sum(map(len, sessions)) < TALK_MESSAGES:
        raise InvalidInputError(
            f"{path} has under {TALK_MESSAGES} messages that are no evidence. "
            f"Give {longmemeval.NAME}'s S file."
        )
    return tuple(
        message.model_copy(
            update={
                "id": f"talk-{number}:{place}",
                "conversation": f"talk-{number}",
                "at": TALK_BEGINS + HALF_A_YEAR * number / len(sessions) + place * BETWEEN_MESSAGES,
            }
        )
        for number, session in enumerate(sessions, start=1)
        for place, message in enumerate(session, start=1)
    )


def _sessions(path: Path) -> Iterator[list[Message]]:
    for _, history in histories(path):
        evidence = {id for question in history.questions for id in question.evidence}
        for _, group in groupby(history.messages, lambda message: message.conversation):
            session = list(group)
            if evidence.isdisjoint(message.id for message in session):
                yield session


def _planted(name: str, pairs: Sequence[tuple[str, str]]) -> History:
    """Each is said once, in a conversation of its own."""
    messages, questions = list[Message](), []
    for number, (said, request) in enumerate(pairs):
        id = f"{name}-{number + 1}"
        at = TALK_BEGINS + DAY / 3 + (HALF_A_YEAR - WEEKS_LATER) * number / len(pairs)
        reply = wording("evaluation", "acknowledgement")
        messages += [
            Message(text=said, id=id, at=at, conversation=id),
            Message(
                text=reply,
                id=f"{id}:2",
                role="assistant",
                at=at + BETWEEN_MESSAGES,
                conversation=id,
            ),
        ]
        questions.append(
            Question(
                id=id,
                text=request,
                at=TALK_BEGINS + HALF_A_YEAR + DAY,
                answer="",
                category=name,
                evidence=frozenset([id]),
                abstain=False,
            )
        )
    return History(id=name, messages=tuple(messages), questions=tuple(questions))


def _life(path: Path) -> History:
    life = _read(path, TypeAdapter(_Life), "a life with `conversations` and `unasked`")
    asked = [request.model_dump() for request in life.unasked]
    try:
        return own.history(
            {"id": path.stem, "conversations": life.conversations, "questions": asked}, 1
        )
    except ValueError as error:
        fault = explain(error) if isinstance(error, ValidationError) else error
        raise InvalidInputError(f"{path} is malformed: {fault}.") from error


def _read(path: Path, shape: TypeAdapter[T], what: str) -> T:
    try:
        return shape.validate_python(json.loads(path.read_bytes()))
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        raise InvalidInputError(f"{path} is not {what}: {explain(error)}.") from error
    except ValueError as error:
        raise InvalidInputError(f"{path} is not valid JSON.") from error
