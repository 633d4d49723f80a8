"""An entry of the portrait, and its line in a MEMORY.md."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

from nca.memory_store.knowledge.facts.records import Fact, Section
from nca.memory_store.knowledge.insights import Insight
from nca.memory_store.records import Record
from nca.memory_store.storage.ids import as_letters
from nca.memory_store.text.markdown import escaped, escaped_value


def line_id(text: str) -> str:
    """A line is named by its words, so one whose id no longer fits them has been edited."""
    return as_letters(hashlib.blake2b(" ".join(text.split()).encode(), digest_size=8).digest())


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


@dataclass(frozen=True)
class SourcedEntry:
    """An entry, and the fact or insight behind it."""

    entry: Entry
    # When the memory last had news of it. An old history that is imported today is news today.
    learned: datetime
    pinned: bool
    fact: Fact | None = None
    insight: Insight | None = None
    # For a line that the user wrote or imported, its message's `seq`.
    note: int | None = None
    agent: str | None = None
    owner: str | None = None


def lines_of(known: SourcedEntry) -> str:
    entry = known.entry
    return _line(entry) + "".join(f"  {_line(one)}" for one in entry.history)


def _line(entry: Entry) -> str:
    id = line_id(entry.text)
    # A later import must be able to find the message, by one of these two fields.
    source = entry.origin if id in entry.sources else entry.sources[0]
    fields = {
        "id": id,
        "updated": entry.updated.date(),
        "until": entry.until and entry.until.date(),
        "confidence": f"{entry.confidence:g}",
        "accessed": entry.accessed,
        "source": escaped_value(source),
    }
    comment = " | ".join(f"{key}: {value}" for key, value in fields.items() if value is not None)
    text = f"~~{escaped(entry.text)}~~" if entry.until else escaped(entry.text)
    return f"- {text} <!-- {comment} -->\n"
