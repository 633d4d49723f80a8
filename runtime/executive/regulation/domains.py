"""The broad kind of a message. Outcomes are learned from within one kind."""

import re
from typing import Literal

from nca.subminds.contract import Percept

Domain = Literal["personal", "code", "numbers", "health", "money", "writing", "general", "chat"]

READ_CHARACTERS = 1000
# Of each, as the object of "wrong about".
SUBJECTS: dict[Domain, str] = {
    "personal": "the user's life",
    "code": "programming",
    "numbers": "calculations",
    "health": "health",
    "money": "money and law",
    "writing": "writing",
    "general": "general knowledge",
    "chat": "everyday matters",
}
_SIGNS: dict[Domain, str] = {
    "code": r"```|\b(?:code|coding|python|javascript|typescript|rust|java|sql|regex|function|bug"
    r"|compil\w+|api|git|docker|script|stack ?trace|exception|shell|linux|database|algorithm)\b",
    "numbers": r"\d ?[-+*/×^%] ?\(?\d|\d (?:times|plus|minus|divided)\b|\b(?:calculat\w+|equation"
    r"|percent\w*|integral|derivative|probabilit\w+|square root|maths?|convert)\b",
    "health": r"\b(?:symptoms?|dos(?:e|age)|medic\w+|doctor|pain|diagnos\w+|diet|sick|disease)\b",
    "money": r"\b(?:tax(?:es)?|invest\w*|mortgage|loan|pension|stocks?|legal|law|contract)\b",
    "writing": r"\b(?:write|draft|rewrite|proofread|translate|poem|essay|story|letter)\b",
}
_PATTERNS = {domain: re.compile(source, re.IGNORECASE) for domain, source in _SIGNS.items()}


def domain_of(text: str, percept: Percept) -> Domain:
    if percept.personal:
        return "personal"
    return subject_of(text) or ("general" if percept.driving_question else "chat")


def subject_of(text: str) -> Domain | None:
    text = text[:READ_CHARACTERS]
    return next((domain for domain, signs in _PATTERNS.items() if signs.search(text)), None)
