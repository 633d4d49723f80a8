"""A MEMORY.md: ours, any other in the neocortex.md format, or free-form Markdown."""

import re
from collections.abc import Iterable, Iterator
from unicodedata import normalize

from nca.memory_store.errors import TooLargeError
from nca.memory_store.knowledge.portrait.entries import is_line_id, line_id
from nca.memory_store.knowledge.portrait.sections import SECTIONS, sections_named
from nca.memory_store.text.markdown import unescaped
from nca.memory_store.transfer.formats.base import (
    TextFormat,
)
from nca.memory_store.transfer.parsing.outline import LABEL_CHARACTERS, Block, Outline
from nca.memory_store.transfer.parsing.prose import is_notes
from nca.memory_store.transfer.parsing.results import Broken, Fields, Found, Result
from nca.memory_store.transfer.parsing.text import UNDECODABLE, is_undecoded

MAX_CHARACTERS = 8 << 20
MAX_LINES = 100_000
METADATA = ("id", "updated", "until", "confidence", "accessed", "source")
# Other spellings of the four things that the format says are tracked.
_ALIASES = {"last_updated": "updated", "last_update": "updated", "date": "updated"}
_ALIASES |= {"conf": "confidence", "access_count": "accessed", "src": "source"}
_SURENESS = {"high": "0.9", "medium": "0.7", "low": "0.4"}

_SIGNATURE = re.compile(r"<!--\s{0,9}neocortex\.md\b", re.IGNORECASE)
_RULES = "Consolidation rules"
_FILE = re.compile(r"<!-- file: (\w{1,32}) -->")
_MARKDOWN = re.compile(r"^ {0,3}(?:#{1,6}|[-*+]|\d{1,3}[.)])[ \t]+\S|^\|.{1,999}\|$", re.MULTILINE)
_FIELD = re.compile(r"(?:^|[|,;] ?| )([a-z_]{2,20}) ?[:=] ?(?!/)")
_STRUCK = re.compile(r"~~(.+?)~~ ?(?:→|->|=>)? ?(.*)")
_DATED = re.compile(r"[\[(*]{0,2}(\d{4}-\d\d-\d\d)\b")
_BOLD = re.compile(r"(?<![\w*`])\*\*([^*`]{1,200})\*\*")
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


class MemoryMd(TextFormat):
    name = "memory-md"
    description = "a MEMORY.md"

    def recognises(self, file_name: str, head: str) -> bool:
        if _SIGNATURE.match(head.lstrip()):
            return True
        return bool(_SIGNATURE.search(head) or _MARKDOWN.search(head)) and is_notes(file_name, head)

    def read(self, file_name: str, lines: Iterator[tuple[int, str]]) -> Iterator[Result]:
        return _read(file_name, _whole(file_name, lines))


class Notes(MemoryMd):
    """Plain text, whose paragraphs are read as those of Markdown are."""

    name = "notes"
    description = "notes in prose"

    def recognises(self, file_name: str, head: str) -> bool:
        return is_notes(file_name, head)


def _read(name: str, text: str) -> Iterator[Result]:
    is_standard = bool(_SIGNATURE.search(text))
    outline = Outline(name, text)
    header = _fields(outline.header)
    found: list[Found] = []
    is_whole = True
    # For each line that has history under it, the oldest wording so far.
    oldest: dict[int, Fields] = {}
    for block in outline.blocks:
        place = f"{name}, line {block.number}"
        if is_undecoded(block.text):
            is_whole = False
            yield Broken(place, UNDECODABLE)
            continue
        for fields in _entries(block, is_standard):
            head = block.number if block.number in oldest else block.parent and block.parent.number
            if fields["struck"] and head in oldest:
                oldest[head]["follows"], fields["is_history"] = fields["text"], True
                oldest[head] = fields
            else:
                oldest[block.number] = fields
            found.append(Found(place, fields))
    _add_header([one.fields for one in found], header)
    # An export ends with its rules, so one without them may have been cut short.
    is_whole = is_whole and not outline.open_comment and (_RULES in text or not is_standard)
    yield Found(name, _listing([one.fields for one in found], text, is_whole))
    yield from found
    if outline.open_comment:
        problem = "a comment opens here and has no `-->`. The rest was not read"
        yield Broken(f"{name}, line {outline.open_comment}", problem)


def _listing(entries: list[Fields], text: str, is_whole: bool) -> Fields:
    keys = [
        id if is_line_id(id := str(one.get("id"))) else line_id(one["text"])
        for one in entries
        if not one.get("is_history")
    ]
    file = _FILE.search(text)
    return {"type": "entries", "file": file and file[1], "lines": keys, "is_whole": is_whole}


def _whole(name: str, lines: Iterable[tuple[int, str]]) -> str:
    held: list[str] = []
    size = 0
    for number, line in lines:
        if (size := size + len(line)) > MAX_CHARACTERS or number > MAX_LINES:
            raise TooLargeError(
                f"{name} is over the limit for Markdown, of {MAX_CHARACTERS >> 20} MB or "
                f"{MAX_LINES:,} lines. Split it."
            )
        held.append(line)
    return "".join(held)


def _entries(block: Block, is_standard: bool) -> Iterator[Fields]:
    """What holds, and then what was struck out before it on the same line."""
    given = _fields(block.comments)
    fields: Fields = {key: unescaped(given[key]) for key in METADATA if given.get(key)}
    if sureness := fields.get("confidence"):
        fields["confidence"] = _SURENESS.get(sureness.lower(), sureness)
    if dated := _DATED.match(block.text):
        fields.setdefault("updated", dated[1])
    standard = [h.title() for h in block.headings if h.title() in SECTIONS]
    named = [section for h in reversed(block.headings) for section in sections_named(h)]
    fields |= {"type": "entry", "section": [*standard, *named, "Knowledge"][0]}
    struck = _STRUCK.fullmatch(block.text)
    old, new = struck.groups() if struck else ("", block.text)
    for text, is_struck in ((new, False), (old, True)):
        if text.strip() and ("id" in fields or not block.leads_in):
            whole = text if "id" in fields else _in_context(block, text, is_standard)
            own = {key: v for key, v in fields.items() if key != "id" or not (is_struck and new)}
            written = _as_exported(unescaped(whole) if is_standard else whole, own.get("id"))
            yield own | {"text": written, "struck": is_struck}


def _as_exported(text: str, id: str | None) -> str:
    """An editor that curls quotes or splits accents has not corrected the line."""
    if id is None:
        return text
    quotings = (text, text.translate(_STRAIGHT_QUOTES))
    spellings = (*quotings, *(normalize("NFC", one) for one in quotings))
    return next((one for one in spellings if line_id(one) == id), text)


def _in_context(block: Block, text: str, is_standard: bool) -> str:
    """A line must make sense alone, so it takes its heading and the line that leads in to it."""
    labels = [h for h in block.headings[-1:] if h.title() not in SECTIONS]
    if (parent := block.parent) and len(parent.text) <= LABEL_CHARACTERS:
        is_history = any(_STRUCK.fullmatch(one.text) for one in (block, parent))
        if parent.leads_in or not (is_standard or is_history):
            labels.append(parent.text)
    whole = ": ".join([*(label.rstrip(":") for label in labels), text])
    return whole if is_standard else _BOLD.sub(r"\1", whole)


def _fields(comments: Iterable[str]) -> dict[str, str]:
    fields = {}
    for comment in comments:
        for part in comment.split("|"):
            pieces = _FIELD.split(" ".join(part.split()))
            for key, value in zip(pieces[1::2], pieces[2::2], strict=True):
                fields[_ALIASES.get(key, key)] = value.strip()
    return fields


def _add_header(entries: list[Fields], header: dict[str, str]) -> None:
    for key in ("agent", "owner"):
        if name := unescaped(header.get(key, "")):
            # With the lines that give the name, so that forgetting them forgets it.
            composed = normalize("NFC", name)
            naming = [one for one in entries if composed in normalize("NFC", one["text"])]
            for fields in naming or entries:
                fields[key] = name
    # In a file of ours, a line with no date was added since, and is news.
    if _DATED.match(day := header.get("consolidated", "")) and not any("id" in e for e in entries):
        for fields in entries:
            fields.setdefault("updated", day)
