"""The context block as a library or a client gets it."""

from datetime import datetime
from typing import TYPE_CHECKING

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.context.builder import build_context
from nca.memory_store.knowledge.context.fitting import size_of
from nca.memory_store.knowledge.context.records import ContextRequest, Inquiry, Why, joined
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.metadata import Metadata
from nca.memory_store.records import Query, Record, Role

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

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


def context_for(parts: "Parts", message: str, tokens: int, at: datetime) -> ContextBlock:
    inquiry = Inquiry(query=Query(text=message, at=at))
    block = build_context(parts, ContextRequest(at=at, tokens=tokens, inquiry=inquiry))
    whys = {line.sources[0]: line.why for line in block.lines if line.is_quote}
    shown = Quoted.model_fields.keys()
    stated = {line.fact for line in block.lines}
    quoted = sorted(parts.log.by_id(whys), key=lambda said: (said.at, said.seq))
    return ContextBlock(
        text=joined(block.lines),
        tokens=size_of(block.lines),
        memories=tuple(
            Quoted(**{name: value for name, value in said if name in shown}, why=whys[said.id])
            for said in quoted
        ),
        facts=tuple(fact for fact in parts.facts.history() if fact.id in stated),
    )
