"""Shortening text for a prompt."""

import json
import re

_GAP = " […] "
_TAG = re.compile(r"<(?=\s*/?\s*(?:memories|notes|portrait))", re.IGNORECASE)


def clipped(text: str, characters: int) -> str:
    """Its opening and its close, where a long text says what it is about and what it wants."""
    if len(text) <= characters:
        return text
    half = max(1, (characters - len(_GAP)) // 2)
    return text[:half] + _GAP + text[-half:]


def shortened(text: str, characters: int) -> str:
    """Cut at a word."""
    if len(text) <= characters:
        return text
    head = text[: characters - 1]
    return (head.rpartition(" ")[0] or head).rstrip(" ,;:") + "…"


def one_line(text: str) -> str:
    """So that quoted text can neither start a line of its own nor close the fence around it."""
    return _TAG.sub("‹", " ".join(text.split()))


def quoted(text: str, characters: int = 600) -> str:
    return json.dumps(one_line(clipped(text, characters)), ensure_ascii=False)
