"""Fitting lines into a number of tokens, and a long message into a line."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise

from nca.memory_store.knowledge.context.records import Line
from nca.memory_store.text.sentences import Place, sentences
from nca.memory_store.text.sizes import CHARACTERS_PER_TOKEN, tokens

GAP = " […] "
# Enough of a paragraph or a list's item to tell what it is about.
SHORTEST_OPENING = 32
# An outline is of no more than the start of a huge message.
OUTLINED_CHARACTERS = 20_000


# An opening's lines are measured several times for each block.
@lru_cache(maxsize=1024)
def size(text: str) -> int:
    """With its line break."""
    return tokens(text) + 1


def size_of(lines: Iterable[Line]) -> int:
    return sum(size(line.text) for line in lines)


class Room:
    def __init__(self, tokens: float) -> None:
        self.left = int(tokens)

    def take(self, tokens: int) -> bool:
        """False, with nothing taken, if there is not that much left."""
        if tokens > self.left:
            return False
        self.left -= tokens
        return True

    @contextmanager
    def part(self, tokens: float) -> Iterator["Room"]:
        """At most so much of it. What the part has left afterwards comes back."""
        part = Room(min(self.left, tokens))
        self.left -= part.left
        yield part
        self.left += part.left


def excerpt(text: str, places: Sequence[Place]) -> str:
    """Those stretches of the text in order, with a mark for each gap between them."""
    merged: list[list[int]] = []
    for start, end in sorted(places):
        if merged and not text[merged[-1][1] : start].strip():
            merged[-1][1] = max(end, merged[-1][1])
        else:
            merged.append([start, end])
    return GAP.join(text[start:end].strip() for start, end in merged)


def outline(text: str, most_tokens: int) -> list[Place]:
    """All of it if it fits. Else how each paragraph begins, so that a list keeps its items."""
    room = most_tokens * CHARACTERS_PER_TOKEN
    if len(text) <= room and tokens(text) <= most_tokens:
        return [(0, len(text))]
    text = text[:OUTLINED_CHARACTERS]
    # Code, and some scripts, take more tokens for their length.
    room = min(room, most_tokens * len(text) // tokens(text))
    items = _items(text)[: max(1, room // (SHORTEST_OPENING + len(GAP)))]
    places = []
    for done, (start, end) in enumerate(sorted(items, key=lambda item: item[1] - item[0])):
        share = max(1, room // (len(items) - done) - len(GAP))
        if end - start > share:
            end = text.rfind(" ", start + share // 2, start + share) + 1 or start + share
        places.append((start, end))
        room -= end - start + len(GAP)
    return sorted(places)


def _items(text: str) -> list[Place]:
    """Its lines, less those indented under another, or else the sentences of its only line."""
    starts, at = list[int](), 0
    for line in text.splitlines(keepends=True):
        if line.strip() and not (starts and line[0].isspace()):
            starts.append(at)
        at += len(line)
    return list(pairwise([*starts, len(text)])) if len(starts) > 1 else sentences(text)
