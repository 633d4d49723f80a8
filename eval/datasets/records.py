"""One shape for every benchmark."""

import json
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from nca.memory_store.errors import InvalidInputError, explain
from nca.memory_store.records import Message, Record

T = TypeVar("T")

CHARACTERS_PER_TOKEN = 4
# The category of a request that memory should change, though it does not ask about the past.
UNASKED = "unasked"
# Begins the name of each unrelated conversation that a history is hidden in.
TALK = "talk-"

# One fact, as the phrases of which any one shows that a reply holds it.
Wordings = Annotated[tuple[Annotated[str, Field(pattern=r"\w")], ...], Field(min_length=1)]


def tokens_of(messages: Iterable[Message]) -> int:
    """Roughly, and the same for every model."""
    return sum(len(message.text) for message in messages) // CHARACTERS_PER_TOKEN


class Exchange(Record):
    said: str
    reply: str


class Question(Record):
    """`evidence` holds `Message.id`s. It is empty where the data set cites no message."""

    id: str
    text: str
    at: datetime
    answer: str
    category: str
    evidence: frozenset[str]
    # The right reply is that the history does not say.
    abstain: bool
    # Said just before the question, so that the subminds have turns to study.
    lead_in: tuple[Exchange, ...] = ()
    # What a good reply holds, and what was once true and is no longer.
    needs: tuple[Wordings, ...] = ()
    stale: tuple[Wordings, ...] = ()
    # A fluent, false answer, for testing a judge.
    wrong: str = ""

    @property
    def spoken(self) -> str:
        return " ".join([*(exchange.said for exchange in self.lead_in), self.text])

    @property
    def expected(self) -> str:
        if self.abstain:
            return self.answer or "The history does not say."
        return self.answer or "; ".join(fact[0] for fact in self.needs)


class History(Record):
    """What one memory is told, in order of time, and then asked. Ids are unique within it."""

    id: str
    messages: tuple[Message, ...]
    questions: tuple[Question, ...]
    note: str = ""

    @property
    def tokens(self) -> int:
        return tokens_of(self.messages)

    def without_talk(self) -> Self:
        own = tuple(one for one in self.messages if not one.conversation.startswith(TALK))
        return self.model_copy(update={"messages": own})


class Dataset(Record):
    name: str
    credit: str
    histories: tuple[History, ...]


def read_json(path: Path, shape: TypeAdapter[T], what: str) -> T:
    try:
        return shape.validate_python(json.loads(path.read_bytes()))
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from error
    except ValidationError as error:
        raise InvalidInputError(f"{path} is not {what}: {explain(error)}.") from error
    except ValueError as error:
        raise InvalidInputError(f"{path} is not valid JSON.") from error
