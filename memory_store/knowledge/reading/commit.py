"""Storing what a call made of its messages, whole or not at all."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from nca.memory_store.knowledge.facts.records import Change, Producer, digest
from nca.memory_store.knowledge.reading.batches import Excerpt, Piece
from nca.memory_store.knowledge.stretches import Stretch

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts


def unread_in(excerpts: Iterable[Excerpt]) -> list[Piece]:
    return [piece for excerpt in excerpts for piece in excerpt.unread]


def stretch_of(excerpt: Excerpt, producer: Literal["reading", "selection"]) -> Stretch:
    first, last = excerpt.unread[0], excerpt.unread[-1]
    sources = tuple(piece.message.id for piece in excerpt.unread)
    return Stretch(
        id=digest(producer, str(first.start), *sources),
        conversation=first.message.conversation,
        start=first.message.at,
        end=last.message.at,
        producer=producer,
        sources=sources,
    )


def is_still_owed(parts: "Parts", pieces: Sequence[Piece]) -> bool:
    """Another process may have read them meanwhile, or the user changed them."""
    progress = parts.work.progress("read", (piece.message.seq for piece in pieces))
    return len(parts.log.unchanged(piece.message for piece in pieces)) == len(pieces) and all(
        progress.get(piece.message.seq) == piece.start for piece in pieces
    )


def commit(
    parts: "Parts",
    pieces: Sequence[Piece],
    stretches: Iterable[Stretch],
    changes: Iterable[Change],
    replaces: Sequence[Producer],
) -> tuple[str, ...]:
    """Returns the texts of the facts that were stated. Call it inside a transaction."""
    begun = [piece.message.seq for piece in pieces if not piece.start]
    parts.stretches.read_again(begun)
    parts.facts.withdraw(begun, replaces)
    for stretch in stretches:
        parts.stretches.add(stretch)
    for piece in pieces:
        if piece.rest is None:
            parts.work.finish("read", [piece.message.seq])
        else:
            parts.work.advance("read", piece.message.seq, piece.rest)
    return tuple(one.text for one in changes if parts.facts.add(one) and one.op == "state")
