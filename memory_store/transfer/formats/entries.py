"""What a reader yields. Each names its place in the file, so that an error can too."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from nca.memory_store.clock import in_zone
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import MAX_NAME_LENGTH, checked_moment
from nca.memory_store.transfer.formats.dates import read_date

Fields = dict[str, Any]


class Found(NamedTuple):
    """A record in the vocabulary of our own export, not yet validated."""

    place: str
    fields: Fields


class Skipped(NamedTuple):
    """Left out on purpose. `reason` is one of a few fixed phrases, so that it can be counted."""

    place: str
    reason: str
    # Whether the user may have expected something here, and should be told the place.
    surprising: bool = False
    is_message: bool = True


class Broken(NamedTuple):
    place: str
    problem: str
    # Whether the file breaks off here, so that how much is missing cannot be known.
    is_cut: bool = False


Entry = Found | Skipped | Broken

NOT_SPEECH = "system or tool message"
CUT = "the file is cut off here"
NO_TEXT = "no text"
ABANDONED = "on an abandoned branch"
NO_MESSAGES = "conversation with no messages"


def said(place: str, **fields: Any) -> Found:
    return Found(place, {"type": "message", **fields})


def chat(
    place: str,
    name: str,
    title: Any,
    times: list[Any],
    entries: list[tuple[Any, Entry]],
    **branch: Any,
) -> Iterator[Entry]:
    """A whole conversation as another product last showed it. `entries` have their source ids.

    The latest of `times` tells which of two exports is the newer.
    """
    ids = [(str(id), isinstance(entry, Skipped)) for id, entry in entries if id]
    about = {"name": name, "updated_at": max(filter(None, map(instant, times)), default=None)}
    shown, hidden = [id for id, out in ids if not out], [id for id, out in ids if out]
    yield Found(place, {"type": "branch", **about, "shown": shown, "hidden": hidden, **branch})
    yield from (entry for _, entry in entries)
    title = " ".join(title.split())[:MAX_NAME_LENGTH] if isinstance(title, str) else ""
    yield Found(place, {"type": "conversation", **about, "title": title or None})


def instant(value: Any) -> datetime | None:
    """None for a bad date too: that is named when its own message is validated."""
    try:
        at = read_date(value)
        return at and in_zone(checked_moment(at), UTC)
    except InvalidInputError:
        return None


def mapping(value: Any) -> Fields:
    """Exports put null wherever an object may be missing."""
    return value if isinstance(value, dict) else {}


def text_of(content: Any) -> str:
    """The words of a string or of a list of content parts, without images, tools or thinking."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else []
    texts = [
        part.get("text")
        if isinstance(part, dict) and str(part.get("type", "text")).endswith("text")
        else part
        for part in parts
    ]
    return "\n".join(text for text in texts if isinstance(text, str) and text.strip())
