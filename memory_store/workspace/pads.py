"""A conversation's scratchpad, priorities and rolling summary."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal

from nca.memory_store.knowledge.sleep.moments import gist, shortened
from nca.memory_store.records import LoggedMessage
from nca.memory_store.text.sentences import is_question, sentences
from nca.memory_store.text.topics import subject_words
from nca.memory_store.workspace import workspace
from nca.memory_store.workspace.items import Jotting, Pad

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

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


def pad_of(parts: "Parts", conversation: str) -> Pad:
    return workspace.get(parts, Pad, conversation) or Pad(
        id=conversation, conversation=conversation
    )


def jot(
    parts: "Parts", conversation: str, place: Literal["scratchpad", "focus"], jotting: Jotting
) -> None:
    """The oldest line makes way."""
    jotting = jotting.model_copy(update={"text": shortened(jotting.text, LINE_CHARACTERS)})
    with parts.db.write():
        pad = pad_of(parts, conversation)
        others = [line for line in getattr(pad, place) if line.text != jotting.text]
        workspace.put(parts, pad.model_copy(update={place: (*others, jotting)[-MOST[place] :]}))


def note_priority(parts: "Parts", message: LoggedMessage) -> None:
    if _PRIORITY.search(text := message.text[:READ_CHARACTERS]):
        for sentence in (text[start:end].strip() for start, end in sentences(text)):
            if _PRIORITY.search(sentence) and not is_question(sentence):
                jot(parts, message.conversation, "focus", Jotting(text=sentence, id=message.id))


def set_summary(parts: "Parts", conversation: str, summary: tuple[Jotting, ...]) -> None:
    with parts.db.write():
        workspace.put(parts, pad_of(parts, conversation).model_copy(update={"summary": summary}))


def drop_lines_from(parts: "Parts", messages: Sequence[LoggedMessage]) -> None:
    """For messages that an edit has replaced. A line of unknown origin may be theirs too."""
    gone: set[str | None] = {None, *(message.id for message in messages)}
    for conversation in {message.conversation for message in messages if message.role == "user"}:
        if pad := workspace.get(parts, Pad, conversation):
            kept = {p: tuple(line for line in getattr(pad, p) if line.id not in gone) for p in MOST}
            workspace.put(parts, pad.model_copy(update=kept))


def rolled(summary: Iterable[Jotting], leaving: Iterable[Jotting]) -> tuple[Jotting, ...]:
    """With the gist of each message that leaves the history. The thinnest lines make way."""
    lines = {line.text: line for line in summary}
    for said in leaving:
        if subject_words(text := shortened(gist(said.text[:READ_CHARACTERS]), SUMMARY_CHARACTERS)):
            lines.setdefault(text, Jotting(text=text, id=said.id))
    places = {text: place / len(lines) for place, text in enumerate(lines, start=1)}
    kept = sorted(lines, key=lambda text: -len(subject_words(text)) * (1 + places[text]))
    return tuple(lines[text] for text in sorted(kept[: MOST["summary"]], key=places.__getitem__))
