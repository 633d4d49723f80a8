"""Storing what a call made of its messages, whole or not at all."""

from collections.abc import Iterable, Sequence
from typing import Literal

from nca.memory_store.knowledge.facts.records import Change, Producer, digest
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.reading.batches import Excerpt, Piece
from nca.memory_store.knowledge.stretches import Stretch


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


def is_still_unread(knowledge: Knowledge, pieces: Sequence[Piece]) -> bool:
    """Another process may have read them meanwhile, or the user changed them."""
    progress = knowledge.file.pending.progress("read", (piece.message.seq for piece in pieces))
    return len(knowledge.file.log.unchanged(piece.message for piece in pieces)) == len(
        pieces
    ) and all(progress.get(piece.message.seq) == piece.start for piece in pieces)


def commit(
    knowledge: Knowledge,
    pieces: Sequence[Piece],
    stretches: Iterable[Stretch],
    changes: Iterable[Change],
    replaces: Sequence[Producer],
) -> tuple[str, ...]:
    """Returns the texts of the facts that were stated. Call it inside a transaction."""
    begun = [piece.message.seq for piece in pieces if not piece.start]
    knowledge.stretches.read_again(begun)
    knowledge.facts.withdraw(begun, replaces)
    for stretch in stretches:
        knowledge.stretches.add(stretch)
    for piece in pieces:
        if piece.rest is None:
            knowledge.file.pending.finish("read", [piece.message.seq])
        else:
            knowledge.file.pending.advance("read", piece.message.seq, piece.rest)
    return tuple(one.text for one in changes if knowledge.facts.add(one) and one.op == "state")
