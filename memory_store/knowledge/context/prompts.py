"""Keeps each turn's prompt as a list of lines' keys, and puts it together again to be inspected."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nca.memory_store.database import Database
from nca.memory_store.knowledge.context.lines import keep_lines, kept_lines
from nca.memory_store.knowledge.context.records import Line, Why
from nca.memory_store.records import Record

FORGOTTEN = "[removed when something was forgotten]"
UNSTORED = "[{:,} characters from the client or a tool, not stored here]"

_BETWEEN_LINES = "\n"


class Traced(NamedTuple):
    """A message as lines, the white space between them, and the lengths of what is not to keep."""

    role: str
    pieces: tuple[Line | str | int, ...]


class PromptPart(Record):
    """`sources` are the ids of the memories that it rests on, and `fact` the id of its fact."""

    text: str
    why: Why
    sources: tuple[str, ...] = ()
    fact: str | None = None


class PromptMessage(Record):
    """The texts of its parts, end to end, are what the model was sent."""

    role: str
    parts: tuple[PromptPart, ...]

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts)


def traced(role: str, content: str, lines: Sequence[Line]) -> Traced:
    """`lines` are those that it may hold, in order. No other text of it will be stored."""
    pieces: list[Line | str | int] = []
    at = 0
    for line in lines:
        if line.text and (start := content.find(line.text, at)) >= 0:
            pieces += [*_gap(content[at:start]), line]
            at = start + len(line.text)
    return Traced(role, (*pieces, *_gap(content[at:])))


def _gap(text: str) -> list[str | int]:
    if not (kept := text.strip()):
        return [text]
    return [text[: text.index(kept[0])], len(kept), text[len(text.rstrip()) :]]


def keep_prompt(db: Database, turn: int, prompt: Sequence[Traced], epoch: int) -> None:
    """`epoch` is the one in which its lines were read."""
    lines = [piece for message in prompt for piece in message.pieces if isinstance(piece, Line)]
    with db.write() as sql:
        keys = keep_lines(db, lines, only_known=db.version().epoch != epoch)
        # A key, white space, or a length with a minus sign. The usual line break goes unsaid.
        layout = [
            [
                message.role,
                *(
                    keys.get(p, 0) if isinstance(p, Line) else p if isinstance(p, str) else -p
                    for p in message.pieces
                    if p != _BETWEEN_LINES
                ),
            ]
            for message in prompt
        ]
        packed = json.dumps(layout, separators=(",", ":"))
        sql.execute("INSERT OR REPLACE INTO prompts VALUES (?, ?)", (turn, packed))


def kept_prompt(db: Database, turn: int) -> tuple[PromptMessage, ...]:
    with db.snapshot():
        layout = json.loads(db.value("SELECT layout FROM prompts WHERE turn = ?", (turn,)) or "[]")
        keys = {item for _, *items in layout for item in items if isinstance(item, int)}
        lines = kept_lines(db, keys)
    return tuple(
        PromptMessage(role=role, parts=tuple(_parts(items, lines))) for role, *items in layout
    )


def _parts(items: Sequence[int | str], lines: dict[int, Line]) -> Iterator[PromptPart]:
    """Each with the white space before it, and the last with what follows it too."""
    gaps, found = [_BETWEEN_LINES], []
    for item in items:
        if isinstance(item, str):
            gaps[-1] = item
        else:
            absent = Line(UNSTORED.format(-item), "unstored") if item < 0 else None
            found.append(absent or lines.get(item, Line(FORGOTTEN, "forgotten")))
            gaps.append(_BETWEEN_LINES)
    for place, line in enumerate(found, start=1):
        text = gaps[place - 1] + line.text + (gaps[-1] if place == len(found) else "")
        yield PromptPart(text=text, why=line.why, sources=line.sources, fact=line.fact)
