"""One shape for every benchmark."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated

from pydantic import Field

from nca.memory_store.records import Message, Record

CHARACTERS_PER_TOKEN = 4

# One fact, as the phrases of which any one shows that a reply holds it.
Wordings = Annotated[tuple[Annotated[str, Field(pattern=r"\w")], ...], Field(min_length=1)]


def tokens_of(messages: Iterable[Message]) -> int:
    """Roughly, and the same for every model."""
    return sum(len(message.text) for message in messages) // CHARACTERS_PER_TOKEN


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
    # Said just before the question, so that the subminds have a turn to study.
    lead_in: str | None = None
    # What a good reply holds, and what was once true and is no longer.
    needs: tuple[Wordings, ...] = ()
    stale: tuple[Wordings, ...] = ()
    # A fluent, false answer, for testing a judge.
    wrong: str = ""

    @property
    def spoken(self) -> str:
        return f"{self.lead_in} {self.text}" if self.lead_in else self.text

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


class Dataset(Record):
    name: str
    credit: str
    histories: tuple[History, ...]
