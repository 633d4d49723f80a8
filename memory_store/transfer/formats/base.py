"""What a format implements, and the helpers that formats share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple

from nca.memory_store.clock import in_zone
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import MAX_NAME_LENGTH, checked_moment
from nca.memory_store.transfer.parsing.dates import read_date
from nca.memory_store.transfer.parsing.results import Fields, Found, Result, Skipped

NOT_SPEECH = "system or tool message"
NO_TEXT = "no text"
ABANDONED = "on an abandoned branch"
NO_MESSAGES = "conversation with no messages"


class ImportOptions(NamedTuple):
    mem0_user: str | None = None


class Format:
    """Subclass `JsonFormat` or `TextFormat`. Each import makes an instance of its own."""

    # As `ImportReport.format` gives it.
    name: ClassVar[str]
    # Completes "The file is not ...".
    description: ClassVar[str]

    def __init__(self, options: ImportOptions) -> None:
        self.options = options

    def end_of_file(self, file_name: str) -> Iterable[Result]:
        """Called after each file, or member of a ZIP, unless it is known to be cut off."""
        return ()

    def end_of_import(self, file_name: str) -> Iterable[Result]:
        """For what can be judged only once everything has been read."""
        return ()


class JsonFormat(Format, ABC):
    """It is offered each record of a JSON document or of JSON Lines, inside a ZIP or not."""

    @abstractmethod
    def recognises(self, record: Fields) -> bool: ...

    @abstractmethod
    def read(self, place: str, record: Fields) -> Iterable[Result]: ...


class TextFormat(Format, ABC):
    """It is offered each text file that is not JSON."""

    @abstractmethod
    def recognises(self, file_name: str, head: str) -> bool:
        """`head` is the start of the file."""

    @abstractmethod
    def read(self, file_name: str, lines: Iterator[tuple[int, str]]) -> Iterable[Result]:
        """Each line has its number, and its newline."""


def said(place: str, **fields: Any) -> Found:
    """A message, with the fields of `Message`. `at` may be any date that `read_date` takes."""
    return Found(place, {"type": "message", **fields})


def chat(
    place: str,
    name: str,
    title: Any,
    times: list[Any],
    entries: list[tuple[Any, Result]],
    **branch: Any,
) -> Iterator[Result]:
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
