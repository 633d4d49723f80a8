"""A memory as its owner sees it."""

from datetime import datetime

from nca.memory_store.knowledge.episodes import Episode
from nca.memory_store.metadata import Metadata
from nca.memory_store.records import Experience, Record, Role
from nca.memory_store.text.dates import TimeSpan


class Temporal(Record):
    """`position` is the place in the conversation; `events` are the times that the text names."""

    position: int
    recorded_at: datetime
    edited_at: datetime | None
    events: tuple[TimeSpan, ...]
    retrievals: tuple[datetime, ...]


class Contextual(Record):
    """`present` are the conversation's speakers; `previous` and `next` are ids."""

    present: tuple[str, ...]
    episode: Episode | None
    previous: str | None
    next: str | None


class Associative(Record):
    """`linked` are the ids of the latest traces that name the same entities."""

    entities: tuple[str, ...]
    causes: tuple[str, ...]
    linked: tuple[str, ...]


class Trace(Record):
    """A message and its four dimensions. `experiential` is None until it has been encoded."""

    id: str
    source_id: str | None
    text: str
    role: Role
    speaker: str | None
    at: datetime
    conversation: str
    metadata: Metadata
    pinned: bool
    superseded: bool
    salience: float
    tier: int
    dormant: bool
    temporal: Temporal
    contextual: Contextual
    experiential: Experience | None
    associative: Associative


class Page(Record):
    """`total` counts every page. `next_cursor` is None on the last."""

    memories: tuple[Trace, ...]
    total: int
    next_cursor: str | None


class Conversation(Record):
    """`title` is the user's own, an export's or, where the name is only an id, its first words."""

    name: str
    title: str | None
    messages: int
    first_at: datetime
    last_at: datetime


class SaliencePoint(Record):
    """A projected point assumes that the trace is not recalled again."""

    at: datetime
    salience: float
    projected: bool
