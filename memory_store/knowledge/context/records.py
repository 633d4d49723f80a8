"""What is asked of the context block, and what it is made of."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

from nca.memory_store.records import Hit, Query, Record

DEFAULT_TOKENS = 8000

Why = Literal[
    "persona",
    "rules",
    "heading",
    "instruction",
    "constraint",
    "pin",
    "upcoming",
    "promise",
    "portrait",
    "theme",
    "story",
    "gist",
    "everything",
    "last_conversation",
    "subject",
    "disclosure",
    "dated",
    "recent",
    "new",
    "match",
    "neighbour",
    "earlier_answer",
    "related_fact",
    "changed_fact",
    "summary",
    "history",
    "notes",
    "message",
    "unstored",
    "forgotten",
]
# A line that is there for one of these reasons, and states no fact, sums several messages up.
SUMMARIES = frozenset({"heading", "theme", "story", "gist"})


class Line(NamedTuple):
    """`sources` are the ids of the messages that it rests on, and `fact` the id of its fact."""

    text: str
    why: Why
    sources: tuple[str, ...] = ()
    fact: str | None = None
    # It may repeat more than its sources say.
    untraced: bool = False

    @property
    def is_quote(self) -> bool:
        return not self.fact and self.why not in SUMMARIES


def joined(lines: Iterable[Line]) -> str:
    return "\n".join(line.text for line in lines)


class Conversation(Record):
    """Its opening is kept from turn to turn, so that a model's prefix cache holds."""

    name: str
    # Where its history begins. When that moves, the cache is lost anyway.
    history_from: int = 1


class Inquiry(Record):
    """What to search for. Hits past `query.limit` are shown only as far as there is room."""

    query: Query
    # The message itself, if it is stored.
    seq: int = 0
    # What the user's previous message was about, where that may be this one's subject too.
    previous: str = ""
    previous_id: str = ""
    # Whether to rank what lies under the relevance floor too.
    wide: bool = False
    # Whether it is surely about the user's life.
    personal: bool = False
    # A hit that scores under this share of the best one is a weak one.
    share_of_best: float = 0.15

    def in_context(self, *, alone: bool = False) -> Query:
        """The query with the previous message, or for that message `alone`."""
        query = self.query
        if not self.previous:
            return query
        wordings = (
            {"text": self.previous, "also": ()} if alone else {"also": (*query.also, self.previous)}
        )
        return query.model_copy(update={**wordings, "exclude": query.exclude | {self.previous_id}})


class ContextStyle(Record):
    """What suits the model that will read the block."""

    # The file of `configs/prompts` that words it.
    wording: str = "context"
    # The assistant's earlier replies, and the requests that lead to them.
    own_replies: bool = True
    # For a question: hits past the query's limit, and what was said around the best.
    extra_hits: bool = True
    # Beside the hits: facts near in meaning, their earlier versions, and any that fill spare room.
    extra_facts: bool = True
    # Whether its reader can tell from the dates which version of a fact holds.
    reads_dates: bool = True


# For a model that repeats its own replies, and takes anything near the question for the answer.
PLAIN_STYLE = ContextStyle(
    wording="context_embedded",
    own_replies=False,
    extra_hits=False,
    extra_facts=False,
    reads_dates=False,
)


class ContextRequest(Record):
    at: datetime
    tokens: int = DEFAULT_TOKENS
    inquiry: Inquiry | None = None
    conversation: Conversation | None = None
    # Ids of the messages that the prompt shows elsewhere.
    in_view: frozenset[str] = frozenset()
    style: ContextStyle = ContextStyle()


class Block(NamedTuple):
    """`opening` is the standing and background parts. `hits` are the best that `found` shows."""

    opening: tuple[Line, ...] = ()
    found: tuple[Line, ...] = ()
    hits: tuple[Hit, ...] = ()
    # How often the same question has been answered.
    asked_before: int = 0

    @property
    def lines(self) -> tuple[Line, ...]:
        return (*self.opening, *self.found)

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(id for line in self.lines for id in line.sources))
