"""Reading other memories beside one's own, such as a team's. Each item says whose it is."""

from collections.abc import Iterable, Mapping, Sequence

from nca.configs import wording
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.context.block import FEWEST_TOKENS, ContextBlock
from nca.memory_store.knowledge.context.fitting import size
from nca.memory_store.knowledge.context.wording import escaped
from nca.memory_store.records import Hit
from nca.memory_store.text.excerpts import clipped

MOST_SHARED = 8
NAME_CHARACTERS = 60


def checked_shared(names: Iterable[str] | str | None, own: str | None) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names or ())
    if len(listed) > MOST_SHARED or not all(isinstance(name, str) for name in listed):
        raise InvalidInputError(f"`shared` takes the names of up to {MOST_SHARED} other memories.")
    return [name for name in dict.fromkeys(listed) if name != own]


def merged_hits(own: Sequence[Hit], shared: Mapping[str, Sequence[Hit]], limit: int) -> list[Hit]:
    """Each memory's scores are relative to its own best, so each one's best comes near the top."""
    theirs = [
        hit.model_copy(update={"shared": name}) for name, hits in shared.items() for hit in hits
    ]
    return sorted([*own, *theirs], key=lambda hit: -hit.score)[:limit]


def tokens_for_each(names: Sequence[str], tokens: int) -> int:
    """The shared memories have half of the budget between them."""
    if not names:
        return 0
    frame = max(sum(map(size, _frame(name))) for name in names)
    if (each := tokens // (2 * len(names)) - frame) < FEWEST_TOKENS:
        least = 2 * len(names) * (FEWEST_TOKENS + frame)
        raise InvalidInputError(f"To read those shared memories too, give at least {least} tokens.")
    return each


def shared_blocks(blocks: Mapping[str, ContextBlock]) -> list[ContextBlock]:
    """Each under its name. The user's own block gets the tokens that these leave."""
    return [_named(name, block) for name, block in blocks.items() if block.text]


def joined_blocks(blocks: Sequence[ContextBlock]) -> ContextBlock:
    return ContextBlock(
        text="\n".join(block.text for block in blocks if block.text),
        tokens=sum(block.tokens for block in blocks),
        memories=tuple(memory for block in blocks for memory in block.memories),
        facts=tuple(fact for block in blocks for fact in block.facts),
    )


def _named(name: str, block: ContextBlock) -> ContextBlock:
    opens, closes = _frame(name)
    return ContextBlock(
        text=f"{opens}\n{block.text}\n{closes}",
        tokens=block.tokens + size(opens) + size(closes),
        memories=tuple(one.model_copy(update={"shared": name}) for one in block.memories),
        facts=tuple(one.model_copy(update={"shared": name}) for one in block.facts),
    )


def _frame(name: str) -> tuple[str, str]:
    shown = escaped(clipped(name, NAME_CHARACTERS))
    return wording("shared", "opens", name=shown), wording("shared", "closes")
