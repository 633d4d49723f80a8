"""A client's history, and where it turns out to belong."""

from pydantic import Field

from nca.memory_store.records import Exchange, Message, Record
from nca.memory_store.storage.ids import new_id


class History(Record):
    """The last exchange is the one to answer. It has a `reply` if that is to be continued."""

    exchanges: tuple[Exchange, ...]
    conversation: str | None = None
    # The client is known always to send all of its conversation, so a lone message is its first.
    whole: bool = False
    # The client sent this very request before, and had no answer.
    retry: bool = False
    # It carries on a reply: with tool results, or from where the reply stopped.
    resumes: bool = False
    # The tool results of earlier exchanges.
    results: tuple[str, ...] = ()
    # By this a shard knows the request, if it is handed over again after a crash.
    id: str = Field(default_factory=new_id)


class Placement(Record):
    """`message` is None if nothing may be stored: the turn is private, or forgotten."""

    message: Message | None
    # Indexes of the exchanges whose message, and of those whose reply, has been forgotten.
    forgotten_messages: frozenset[int] = frozenset()
    forgotten_replies: frozenset[int] = frozenset()
    forgotten_results: frozenset[str] = frozenset()
