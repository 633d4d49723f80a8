"""The words by which people say that one thing led to another, or ask what did."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nca.memory_store.text.prose import prose

MOST_REASONS = 4

_BECAUSE = (
    r"(?:because(?: of)?|due to|owing to|as a result of|on account of"
    r"|(?:was|were|is|are|been) (?:caused|triggered) by)"
)
_SO = (
    r"(?:(?:that|which|this)(?:'s| is| was) (?:why|the reason)|as a result"
    r"|because of (?:that|this|it)"
    r"|consequently|therefore|so(?= (?:I|we|he|she|they|my|the|now)\b))"
)
_LED_TO = r"(?:caused|led to|resulted in|triggered|forced|(?:is|was) why)"
_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:and )?(?P<cause>)(?:{_SO}|(?:that|this|it) {_LED_TO}),? (?P<effect>.+)",
        rf"{_BECAUSE} (?P<cause>[^,]+), (?P<effect>.+)",
        rf"(?:(?:it|that)(?:'s| is| was) |mostly |mainly )?(?P<effect>){_BECAUSE} (?P<cause>.+)",
        rf"(?P<effect>.+?),? {_BECAUSE} (?!(?:that|this|it)\W*$)(?P<cause>.+)",
        r"(?P<effect>.+?) because of (?P<cause>)(?:that|this|it)\W*$",
        r"the (?:reason|cause) (?:for |of |why )?(?P<effect>.+?) (?:is|was) (?P<cause>.+)",
        rf"(?P<cause>.+?)(?:, (?:and )?{_SO}|,? (?:which )?{_LED_TO}),? (?P<effect>.+)",
    )
]
_ANY_MARKER = re.compile(
    r"\b(?:(?:be)?cause|due to|owing to|result|account of|trigger|why\b|reason|consequently"
    r"|therefore|led to|forced)|(?:^|, |and )so\b"
)
_ASKS_WHY = re.compile(
    r"\b(?:why|how come|what (?:caused|causes|led(?: up)? to|made|triggered|prompted|brought on)"
    r"|(?:reason|cause)s? (?:for|of|behind|that))\b(?P<effect>[^?.!]{0,200})",
    re.IGNORECASE,
)


class Reason(NamedTuple):
    """An empty side is whatever the message before said."""

    cause: str
    effect: str


def reasons(text: str) -> list[Reason]:
    return list(_reasons(prose(text)))[:MOST_REASONS]


def _reasons(said: tuple[str, ...]) -> Iterator[Reason]:
    for place, sentence in enumerate(said):
        if sentence.endswith("?") or not _ANY_MARKER.search(sentence.lower()):
            continue
        if match := next(filter(None, (pattern.match(sentence) for pattern in _PATTERNS)), None):
            before = said[place - 1] if place else ""
            yield Reason(match["cause"] or before, match["effect"] or before)


def effect_asked_about(text: str) -> str | None:
    """What a question wants the cause of. Empty for "why?", and None for any other text."""
    match = _ASKS_WHY.search(" ".join(prose(text)))
    return match["effect"] if match else None
