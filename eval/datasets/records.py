"""One shape for every benchmark."""

from datetime import datetime

from nca.memory_store.records import Message, Record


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


class History(Record):
    """What one memory is told, in order of time, and then asked. Ids are unique within it."""

    id: str
    messages: tuple[Message, ...]
    questions: tuple[Question, ...]


class Dataset(Record):
    name: str
    credit: str
    histories: tuple[History, ...]
