"""Keeps each turn's prompt as a list of lines' keys, and puts it together again to be inspected."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import orjson

from nca.memory_store.knowledge.context.records import Line, Why
from nca.memory_store.knowledge.context.stored_lines import (
    PAGE,
    digests_of,
    keep_lines,
    kept_lines,
    keys_of,
)
from nca.memory_store.records import Record
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.file import MemoryFile

FORGOTTEN = "[removed when something was forgotten]"
UNSTORED = "[{:,} characters from the client or a tool, not stored here]"

# Each message's role and items: a line's key (0 if it has gone), white space, or minus the length
# of what is not stored. The usual line break goes unsaid.
Layout = Sequence[tuple[str, Sequence[int | str]]]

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


def keep_prompt(file: MemoryFile, turn: int, prompt: Sequence[Traced], epoch: int) -> None:
    """`epoch` is the one in which its lines were read."""
    lines = [piece for message in prompt for piece in message.pieces if isinstance(piece, Line)]
    with file.db.write() as sql:
        keys = keep_lines(file, lines, only_known=file.db.version().epoch != epoch)

        def packed(piece: Line | str | int) -> int | str:
            if isinstance(piece, Line):
                return keys.get(piece, 0)
            return piece if isinstance(piece, str) else -piece

        layout = [
            (role, [packed(p) for p in pieces if p != _BETWEEN_LINES]) for role, pieces in prompt
        ]
        sql.execute("INSERT OR REPLACE INTO prompts VALUES (?, ?)", (turn, _json(layout)))


def kept_prompt(file: MemoryFile, turn: int) -> tuple[PromptMessage, ...]:
    with file.db.snapshot():
        stored = file.db.value("SELECT layout FROM prompts WHERE turn = ?", (turn,))
        layout = orjson.loads(stored or "[]")
        lines = kept_lines(file, _numbers(layout))
    return tuple(
        PromptMessage(role=role, parts=tuple(_parts(items, lines))) for role, items in layout
    )


def all_layouts(db: Database) -> Iterator[tuple[str, str, Layout]]:
    """Each turn's id and conversation, and its layout with digests in place of keys."""
    last = 0
    while rows := db.read(
        """SELECT turn, id, conversation, layout FROM prompts JOIN turn_headers ON key = turn
           WHERE turn > ? ORDER BY turn LIMIT ?""",
        (last, PAGE),
    ):
        last = rows[-1]["turn"]
        for _, id, conversation, stored in rows:
            layout = orjson.loads(stored)
            yield id, conversation, _renumbered(layout, digests_of(db, _numbers(layout)))


def restore_layout(db: Database, id: str, conversation: str, layout: Layout) -> None:
    with db.write() as sql:
        sql.execute(
            """INSERT OR IGNORE INTO prompts
               SELECT key, ? FROM turn_headers WHERE id = ? AND conversation = ?""",
            (_json(_renumbered(layout, keys_of(db, _numbers(layout)))), id, conversation),
        )


def _numbers(layout: Layout) -> set[int]:
    return {item for _, items in layout for item in items if isinstance(item, int) and item > 0}


def _renumbered(layout: Layout, numbers: Mapping[int, int]) -> Layout:
    return [
        (role, [numbers.get(n, 0) if isinstance(n, int) and n > 0 else n for n in items])
        for role, items in layout
    ]


def _json(layout: Layout) -> str:
    return orjson.dumps(layout).decode()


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
