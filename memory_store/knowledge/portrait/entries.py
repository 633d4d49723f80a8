"""One line of a MEMORY.md."""

import hashlib
from datetime import datetime

from nca.memory_store.knowledge.facts.records import Section
from nca.memory_store.records import Record
from nca.memory_store.storage.log import spelled


def line_id(text: str) -> str:
    """A line is named by its words, so one whose id no longer fits them has been edited."""
    return spelled(hashlib.blake2b(" ".join(text.split()).encode(), digest_size=8).digest())


def is_line_id(id: str) -> bool:
    """Another program's ids say nothing of whether a line was edited."""
    return len(id) == len(line_id("")) and id.isalpha() and id.islower()


class Entry(Record):
    """A fact, an insight or an imported line. `sources` are message ids."""

    section: Section
    text: str
    updated: datetime
    confidence: float
    # How often it was recalled for a question, or said again.
    accessed: int
    sources: tuple[str, ...]
    # Its first source or, for an imported line, what the file gave as its source.
    origin: str
    # The retention score, from 0 to 1.
    weight: float
    # For a struck line, when it stopped holding.
    until: datetime | None = None
    # What held before it, newest first.
    history: tuple["Entry", ...] = ()
