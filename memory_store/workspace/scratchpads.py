"""A conversation's scratchpad, priorities and rolling summary."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.text.excerpts import shortened
from nca.memory_store.text.gist import gist
from nca.memory_store.text.sentences import is_question, sentences
from nca.memory_store.text.topics import subject_words
from nca.memory_store.workspace.items import Items, Scratchpad, ScratchpadLine

MOST = {"scratchpad": 12, "focus": 3, "summary": 40}
LINE_CHARACTERS = 300
SUMMARY_CHARACTERS = 140
READ_CHARACTERS = 2000

_PRIORITY = re.compile(
    r"\b(?:let['’]?s (?:focus|concentrate) on|(?:I|we) (?:want|need) to focus on"
    r"|(?:my|our|the) (?:top |main |first )?(?:priority|goal)(?: \w+){0,3} is"
    r"|most important thing(?: \w+){0,3} is)\b",
    re.IGNORECASE,
)


class Scratchpads:
    def __init__(self, file: MemoryFile, items: Items) -> None:
        self._db = file.db
        self._items = items

    def get(self, conversation: str) -> Scratchpad:
        """An empty one, if nothing has been written yet."""
        stored = self._items.get(Scratchpad, conversation)
        return stored or Scratchpad(id=conversation, conversation=conversation)

    def add_line(
        self, conversation: str, section: Literal["scratchpad", "focus"], line: ScratchpadLine
    ) -> None:
        """A full section loses its oldest line."""
        line = line.model_copy(update={"text": shortened(line.text, LINE_CHARACTERS)})
        with self._db.write():
            scratchpad = self.get(conversation)
            lines = (*(one for one in getattr(scratchpad, section) if one.text != line.text), line)
            self._items.put(scratchpad.model_copy(update={section: lines[-MOST[section] :]}))

    def note_priority(self, message: LoggedMessage) -> None:
        if _PRIORITY.search(text := message.text[:READ_CHARACTERS]):
            for sentence in (text[start:end].strip() for start, end in sentences(text)):
                if _PRIORITY.search(sentence) and not is_question(sentence):
                    line = ScratchpadLine(text=sentence, id=message.id)
                    self.add_line(message.conversation, "focus", line)

    def set_summary(self, conversation: str, summary: tuple[ScratchpadLine, ...]) -> None:
        with self._db.write():
            self._items.put(self.get(conversation).model_copy(update={"summary": summary}))

    def drop_lines_from(self, messages: Sequence[LoggedMessage]) -> None:
        """For messages that an edit has replaced. A line of unknown origin may be theirs too."""
        gone: set[str | None] = {None, *(message.id for message in messages)}
        for conversation in {one.conversation for one in messages if one.role == "user"}:
            if scratchpad := self._items.get(Scratchpad, conversation):
                kept = {
                    section: tuple(
                        line for line in getattr(scratchpad, section) if line.id not in gone
                    )
                    for section in MOST
                }
                self._items.put(scratchpad.model_copy(update=kept))


def rolled(
    summary: Iterable[ScratchpadLine], leaving: Iterable[ScratchpadLine]
) -> tuple[ScratchpadLine, ...]:
    """With the gist of each message that leaves the history. The least telling lines go first."""
    lines = {line.text: line for line in summary}
    for said in leaving:
        if subject_words(text := shortened(gist(said.text[:READ_CHARACTERS]), SUMMARY_CHARACTERS)):
            lines.setdefault(text, ScratchpadLine(text=text, id=said.id))
    places = {text: place / len(lines) for place, text in enumerate(lines, start=1)}
    kept = sorted(lines, key=lambda text: -len(subject_words(text)) * (1 + places[text]))
    return tuple(lines[text] for text in sorted(kept[: MOST["summary"]], key=places.__getitem__))
