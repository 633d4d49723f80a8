"""Storing what a call made of its messages, whole or not at all."""

from collections.abc import Iterable, Sequence

from nca.memory_store.knowledge.calls import Outcome
from nca.memory_store.knowledge.facts.records import Change, Producer
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.reading.batches import Piece
from nca.memory_store.knowledge.stretches import Stretch


def commit(
    knowledge: Knowledge,
    pieces: Sequence[Piece],
    stretches: Iterable[Stretch],
    changes: Iterable[Change],
    replaces: Sequence[Producer],
) -> Outcome | None:
    """None if the messages are no longer as the call saw them. Call it inside a transaction."""
    if not _is_still_unread(knowledge, pieces):
        return None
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
    stated = tuple(one.text for one in changes if knowledge.facts.add(one) and one.op == "state")
    return Outcome(facts=stated, messages_read=sum(piece.rest is None for piece in pieces))


def _is_still_unread(knowledge: Knowledge, pieces: Sequence[Piece]) -> bool:
    """Another process may have read them meanwhile, or the user changed them."""
    progress = knowledge.file.pending.progress("read", (piece.message.seq for piece in pieces))
    return len(knowledge.file.log.unchanged(piece.message for piece in pieces)) == len(
        pieces
    ) and all(progress.get(piece.message.seq) == piece.start for piece in pieces)
