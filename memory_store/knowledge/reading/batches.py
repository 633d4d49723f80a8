"""Choosing what one call reads: a stretch of one conversation, or of several short ones."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from nca.memory_store.knowledge.facts.records import digest
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.stretches import TRIES_IN_PLACE, Stretch, Unread
from nca.memory_store.records import LoggedMessage
from nca.memory_store.text.excerpts import clipped

# A reply gives context and promises, which stand at its ends. The user's words are read whole.
REPLY_CHARACTERS = 1500
CONTEXT_MESSAGES = 4
CONTEXT_CHARACTERS = 400
# Parts of a long message overlap by this share, so that no sentence is only ever seen cut.
OVERLAP = 0.05


class Size(NamedTuple):
    messages: int
    characters: int
    reply_characters: int = REPLY_CHARACTERS

    def after(self, failures: int) -> "Size":
        """Halved for each failed call, since a model that was cut short or slow can do less."""
        halvings = min(failures, TRIES_IN_PLACE - 1)
        return self._replace(
            messages=max(2, self.messages >> halvings),
            characters=max(400, self.characters >> halvings),
        )


class Piece(NamedTuple):
    """A message, and as much of it as the call shows. `rest` is where the next part begins."""

    message: LoggedMessage
    text: str
    start: int = 0
    rest: int | None = None


class Excerpt(NamedTuple):
    """Of one conversation: messages to read, and a few before them."""

    context: list[Piece]
    unread: list[Piece]


def batches(waiting: Sequence[Unread], size: Size) -> Iterator[list[Unread]]:
    """`waiting` in its own order. A conversation is split only if no call could hold it.

    No call mixes two divisions, so that a fact takes no word from another app or project.
    """
    divisions: dict[str, list[Unread]] = {}
    for one in waiting:
        divisions.setdefault(one.division, []).append(one)
    for division in divisions.values():
        yield from _batches(division, size)


def _batches(waiting: Sequence[Unread], size: Size) -> Iterator[list[Unread]]:
    conversations: dict[str, list[Unread]] = {}
    for one in waiting:
        conversations.setdefault(one.conversation, []).append(one)
    batch: list[Unread] = []
    for stretch in conversations.values():
        if batch and not _fits([*batch, *stretch], size):
            yield batch
            batch = []
        for one in stretch:
            if batch and not _fits([*batch, one], size):
                yield batch
                batch = []
            batch.append(one)
    if batch:
        yield batch


def calls_for(batch: Sequence[Unread], size: Size) -> int:
    return max(1, -(-characters_in(batch, size) // size.characters))


def characters_in(batch: Sequence[Unread], size: Size) -> int:
    return sum(
        one.length - one.progress if one.role == "user" else min(one.length, size.reply_characters)
        for one in batch
    )


def excerpts(knowledge: Knowledge, batch: Sequence[Unread], size: Size) -> list[Excerpt]:
    """In the order said."""
    progress = {one.seq: one.progress for one in batch}
    conversations: dict[str, list[Piece]] = {}
    for message in sorted(knowledge.file.log.by_seq(progress), key=lambda m: (m.at, m.seq)):
        piece = _piece(message, progress[message.seq], size.characters)
        conversations.setdefault(message.conversation, []).append(piece)
    return [
        Excerpt(
            [
                Piece(earlier, clipped(earlier.text, CONTEXT_CHARACTERS))
                for earlier in knowledge.file.log.before(unread[0].message, CONTEXT_MESSAGES)
                if earlier.seq not in progress
            ],
            unread,
        )
        for unread in conversations.values()
    ]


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


def _fits(batch: Sequence[Unread], size: Size) -> bool:
    size = size.after(batch[0].failures)
    return len(batch) <= size.messages and characters_in(batch, size) <= size.characters


def _piece(message: LoggedMessage, start: int, characters: int) -> Piece:
    if message.role != "user":
        return Piece(message, clipped(message.text, min(characters, REPLY_CHARACTERS)))
    end = start + characters
    rest = end - int(OVERLAP * characters) if end < len(message.text) else None
    return Piece(message, message.text[start:end], start, rest)
