"""Fits a reply's length and tone to how the user writes, and to what they have asked for."""

import re
from collections.abc import Sequence
from statistics import median

from nca.memory_store.knowledge.directives import Length

MESSAGES_READ = 5
FEWEST_MESSAGES = 3
TERSE_WORDS = 5
EXPANSIVE_WORDS = 60
READ_CHARACTERS = 1000

_CASUAL = re.compile(
    r"\b(?:lol|lmao|haha+|omg|btw|idk|tbh|gonna|wanna|kinda|yeah|nah|dude|pls|thx|u|ur)\b"
    r"|[\U0001f300-\U0001faff]|!!|:\)"
)
_FORMAL = re.compile(
    r"\b(?:dear|kindly|regards|sincerely|would you (?:please|be so)|I would be grateful"
    r"|could you please|I (?:should|would) like to|furthermore|thank you for your)\b",
    re.IGNORECASE,
)


def manner(said: Sequence[str], wish: Length | None, *, needs_room: bool) -> list[str]:
    """Names of notes, for the user's messages in this conversation."""
    said = [text[:READ_CHARACTERS] for text in said[-MESSAGES_READ:]]
    if len(said) < FEWEST_MESSAGES:
        return [wish] if wish else []
    words = median(len(text.split()) for text in said)
    # Chinese or Thai is not terse for having no spaces.
    is_terse = words <= TERSE_WORDS and median(map(len, said)) <= 8 * words and not needs_room
    length = wish or ("brief" if is_terse else "full" if words >= EXPANSIVE_WORDS else None)
    casual = sum(bool(_CASUAL.search(text.lower())) for text in said)
    formal = sum(bool(_FORMAL.search(text)) for text in said)
    tone = "casual" if 2 * casual > len(said) else "formal" if 2 * formal > len(said) else None
    return [note for note in (length, tone) if note]
