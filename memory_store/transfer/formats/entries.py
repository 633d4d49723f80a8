"""What a reader yields. Each names its place in the file, so that an error can too."""

from typing import Any, NamedTuple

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


class Broken(NamedTuple):
    place: str
    problem: str


Entry = Found | Skipped | Broken

NOT_SPEECH = "system or tool message"
NO_TEXT = "no text"


def said(place: str, **fields: Any) -> Found:
    return Found(place, {"type": "message", **fields})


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
