"""Break-ups. Whatever a partner was called, girlfriend or wife, they are so no longer."""

import re
from collections.abc import Iterator

from nca.memory_store.language.kinds import PARTNERS, any_of
from nca.memory_store.language.phrases import NAME

_LATELY = r"(?:(?:have|just|recently|finally) )*"
_SPLIT = r"(?:broke|broken|split) up"
_TOGETHER = re.compile(
    rf"^(?P<who>[Mm]y {any_of(PARTNERS)}(?: {NAME})?|{NAME}) and I {_LATELY}"
    rf"(?:{_SPLIT}(?! (?:the|an?|into|to|our)\b)|(?P<divorced>(?:got |are )?divorced))"
)
_PARTED = re.compile(
    rf"I {_LATELY}(?:{_SPLIT} with|divorced)"
    rf"(?: [Mm]y (?P<role>{any_of(PARTNERS)}))?(?: (?P<name>{NAME}))?"
)


def told_by_one(sentence: str) -> str:
    """Of "Ana and I broke up", "I broke up with Ana"."""
    if not (match := _TOGETHER.match(sentence)):
        return sentence
    deed = "got divorced; I divorced" if match["divorced"] else "broke up with"
    return f"I {deed} {match['who']}{sentence[match.end() :]}"


def partings(clause: str) -> Iterator[tuple[str, str]]:
    """Each role that has ended, and the name that held it, which is empty if none is given."""
    if (match := _PARTED.match(clause)) and (match["role"] or match["name"]):
        for role in [match["role"]] if match["role"] else sorted(PARTNERS):
            yield role, match["name"] or ""
