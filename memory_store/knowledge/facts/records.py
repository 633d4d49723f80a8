"""Facts, and the changes that they are replayed from."""

import hashlib
import json
from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from nca.memory_store.records import LoggedMessage, Name, Record, Words
from nca.memory_store.storage.ids import as_letters
from nca.memory_store.text.words import content_words

USER = "user"
# Their messages are lines that the user wrote as facts, so no model or rule reads them.
MEMORY_MD = "memory-md"
FACT_EDITS = "fact-edits"
WRITTEN_AS_FACTS = (MEMORY_MD, FACT_EDITS)
# A shorter quote, such as "yes, since birth", cannot stand in for a fact's text.
WORDS_TO_STAND_ALONE = 3

FactKind = Literal["fact", "preference", "constraint", "instruction", "plan", "event", "promise"]
Section = Literal["Identity", "People", "Projects", "Knowledge", "Patterns", "Lessons", "Context"]
# In rising order of trust. A `selection` is a sentence that a weak model picked out.
Producer = Literal["selection", "rules", "import", "reading", "user"]

CONFIDENCE: dict[Producer, float] = {
    "selection": 0.7,
    "rules": 0.8,
    "import": 0.8,
    "reading": 0.9,
    "user": 0.95,
}
SECTION_OF: dict[FactKind, Section] = {
    "fact": "Knowledge",
    "preference": "Patterns",
    "constraint": "Identity",
    "instruction": "Patterns",
    "plan": "Projects",
    "event": "Knowledge",
    "promise": "Projects",
}


def digest(*parts: str) -> str:
    """An id that is the same whenever the same thing is derived again, and holds no text."""
    return as_letters(hashlib.blake2b(json.dumps(parts).encode(), digest_size=8).digest())


class Change(Record):
    """One saying about a `matter`, such as where somebody lives.

    A `state` gives the matter a `version`, in place of whichever held, or repeats it. An `end`
    leaves it with none, and a `remove` strikes a version out of its history. `overruled` records
    the words of a version that the user corrected, so that a new reading of them is known again.
    """

    op: Literal["state", "end", "remove", "overruled"] = "state"
    matter: Name
    version: Name
    kind: FactKind = "fact"
    section: Section = "Knowledge"
    text: Words = ""
    quote: Words = ""
    subject: Words = USER
    relation: Words = ""
    value: Words = ""
    # Higher for a wording that was written with the others of its version in view.
    revision: int = Field(default=0, ge=0)
    said_at: AwareDatetime
    valid_from: AwareDatetime | None = None
    valid_to: AwareDatetime | None = None
    happens_at: AwareDatetime | None = None
    confidence: float = Field(ge=0, le=1)
    producer: Producer
    # Message ids: the one quoted, and others whose words the text uses.
    source: Name
    draws_on: tuple[Name, ...] = ()

    @property
    def id(self) -> str:
        by = self.draws_on if self.op == "overruled" else ()
        return digest(self.source, self.op, self.text, self.subject, self.relation, self.value, *by)

    def users_word(self, message: LoggedMessage) -> "Change":
        """What each change of the user's correction of this one begins as."""
        return Change(
            matter=self.matter,
            version=self.version,
            said_at=message.at,
            confidence=CONFIDENCE["user"],
            producer="user",
            source=message.id,
        )

    def overruling(self, stems: set[str], source: LoggedMessage) -> "Change":
        """From the user's word: those of a fact's stems that one of its messages gave it."""
        words = " ".join(sorted(stems.intersection(content_words(source.text))))
        marks = {"op": "overruled", "text": words, "source": source.id, "draws_on": (self.source,)}
        return self.model_copy(update=marks)


class Fact(Record):
    """Something that holds from `valid_from` until `valid_to`. `sources` are message ids."""

    id: str
    kind: FactKind
    text: str
    quote: str
    # The source that the quote is from.
    quoted_from: str | None = None
    subject: str
    relation: str
    value: str
    section: Section
    # When it was last said.
    said_at: datetime
    happens_at: datetime | None = None
    valid_from: datetime
    # It may lie ahead: a plan holds until it has taken place.
    valid_to: datetime | None = None
    confidence: float
    producer: Producer
    sources: tuple[str, ...]
    # Other messages whose words it uses. Forgetting one of them takes the fact too.
    draws_on: tuple[str, ...] = ()
    # None for a fact that still holds, or that ended with nothing in its place.
    superseded_by: str | None = None
    # How it ended, where that was told: "The user cancelled the trip."
    ending: str | None = None
    # In a context block, the name of the shared memory that it came from.
    shared: str | None = None

    def holds_at(self, moment: datetime) -> bool:
        return self.valid_from <= moment and (self.valid_to is None or moment < self.valid_to)
