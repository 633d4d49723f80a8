"""The four kinds of case, each as histories to store and requests to send."""

import random
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter

from nca.configs import wording
from nca.eval.datasets import History, Question, load
from nca.eval.datasets.files import load_lives
from nca.eval.datasets.own import BETWEEN_MESSAGES
from nca.eval.datasets.records import UNASKED, read_json
from nca.eval.datasets.talk import first_messages, spread
from nca.memory_store.clock import DAY
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import Message, Text

TALK_MESSAGES = 600
TALK_BEGINS = datetime(2025, 1, 6, 9, tzinfo=UTC)
HALF_A_YEAR = 182 * DAY
# Nothing is planted in the last weeks before it is needed.
WEEKS_LATER = 21 * DAY


class Row(NamedTuple):
    """Each history is added to `talk`, which is the same in every row that has any."""

    name: str
    histories: Sequence[History]
    talk: tuple[Message, ...] = ()
    credit: str = ""


class _Preference(BaseModel):
    preference: Text
    question: Text


class _Remark(BaseModel):
    remark: Text
    message: Text


class _Remarks(BaseModel):
    remarks: list[_Remark]


def lives(paths: Sequence[Path]) -> Row:
    found = [_unasked(history) for history in load_lives(paths)]
    return Row("lives: unasked requests", found)


def locomo(path: Path, limit: int | None) -> Row:
    dataset = load(path, limit)
    return Row(f"{dataset.name}: questions", dataset.histories, credit=dataset.credit)


def preferences(path: Path, talk: tuple[Message, ...], sets: int) -> Row:
    """A set has one preference of each topic, so that no two contradict each other."""
    topics = read_json(path, TypeAdapter(dict[str, list[_Preference]]), "a PrefEval file")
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
    told = read_json(path, TypeAdapter(_Remarks), "a file of remarks").remarks
    return Row(
        "telling remarks", [_planted("remarks", [(r.remark, r.message) for r in told])], talk
    )


def unrelated_talk(path: Path) -> tuple[Message, ...]:
    """The first conversations of a LongMemEval file that answer nothing, over half a year."""
    return spread(first_messages(path, TALK_MESSAGES), TALK_BEGINS, HALF_A_YEAR)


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


def _unasked(life: History) -> History:
    asked = tuple(one for one in life.questions if one.category == UNASKED and one.evidence)
    if not asked:
        raise InvalidInputError(f"The life {life.id} has no `unasked` requests with `evidence`.")
    return life.model_copy(update={"questions": asked})
