"""The context block as a library or a client gets it."""

from datetime import datetime
from typing import Self

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.context.records import Why
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.metadata import Metadata
from nca.memory_store.records import LoggedMessage, Record, Role

FEWEST_TOKENS = 50
MOST_TOKENS = 200_000


class Quoted(Record):
    """A message that a context block quotes. `text` is all of it, and the block may have less."""

    id: str
    source_id: str | None
    text: str
    role: Role
    speaker: str | None
    at: datetime
    conversation: str
    why: Why
    metadata: Metadata = {}
    # The name of the shared memory that it came from. None for the user's own.
    shared: str | None = None

    @classmethod
    def of(cls, message: LoggedMessage, why: Why) -> Self:
        return cls(
            id=message.id,
            source_id=message.source_id,
            text=message.text,
            role=message.role,
            speaker=message.speaker,
            at=message.at,
            conversation=message.conversation,
            why=why,
            metadata=message.metadata,
        )


class ContextBlock(Record):
    """`tokens` is an estimate, for no tokenizer in particular."""

    text: str
    tokens: int
    memories: tuple[Quoted, ...]
    facts: tuple[Fact, ...]


def checked_tokens(tokens: int) -> int:
    if not isinstance(tokens, int) or not FEWEST_TOKENS <= tokens <= MOST_TOKENS:
        raise InvalidInputError(
            f"The tokens must be a whole number from {FEWEST_TOKENS} to {MOST_TOKENS:,}."
        )
    return tokens
