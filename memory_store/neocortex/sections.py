"""The seven sections, and which of them a fact or a heading belongs to."""

import re
from typing import Literal, NamedTuple

from nca.memory_store.language import kinds
from nca.memory_store.language.statements import USER

Section = Literal["Identity", "People", "Projects", "Knowledge", "Patterns", "Lessons", "Context"]


class Traits(NamedTuple):
    stability: float
    # Of a full file, the part that the section can count on.
    share: float
    # Words by which a heading or a query names it.
    words: frozenset[str]


HIGH_STABILITY = 0.8
_TABLE: tuple[tuple[Section, float, float, str], ...] = (
    ("Identity", 1.0, 0.10, "identity me myself profile persona bio"),
    ("People", 0.8, 0.20, "people person family friend contact team relationship relative"),
    ("Projects", 0.5, 0.15, "project goal decision roadmap task plan"),
    ("Knowledge", 0.5, 0.20, "knowledge term glossary reference"),
    ("Patterns", 0.65, 0.15, "pattern preference habit routine workflow protocol theme hobby"),
    ("Lessons", 0.8, 0.10, "lesson mistake gotcha pitfall learning insight"),
    ("Context", 0.2, 0.10, "context current focus status recent lately story"),
)
SECTIONS = {
    name: Traits(stability, share, kinds.word_set(words))
    for name, stability, share, words in _TABLE
}

# What a stranger would need to know first, in that order.
DEFINING = (
    *("is named", "goes by", "lives in", "works as", "works at", "is allergic to"),
    *("is married to", "has the diet", "is aged", "has the status", "is dating", "is from"),
)
_OF_IDENTITY = frozenset({*DEFINING, "was born in", "grew up in", "speaks"})
_HABIT = kinds.word_set("likes dislikes prefers plays uses drinks eats does switched loves enjoys")
_UNDERTAKING = re.compile(
    r"studies|(?:is |has been |started )(?:learning|working|building|writing|training|planning"
    r"|studying|preparing|developing|organi[sz]ing|saving)|plans|wants|decided"
)
_WORD = re.compile("[a-z]+")


class Placing(NamedTuple):
    section: Section
    # From 0 to 1.
    importance: float


def place_fact(subject: str, relation: str, value: str, speaker: str | None) -> Placing:
    """`subject` and `speaker` are keys. What a speaker says of themselves is about the user."""
    owner, _, thing = subject.partition("'s ")
    rank = DEFINING.index(relation) if relation in DEFINING else len(DEFINING)
    if owner not in (USER, speaker):
        is_person = relation in _OF_IDENTITY or relation.split(" ")[0] in _HABIT
        return Placing("People", 0.5) if is_person else Placing("Knowledge", 0.35)
    if kinds.is_among(thing, kinds.ROLES):
        return Placing("People", 0.85 if relation in ("is named", "has died") else 0.55)
    if thing:
        return Placing("Patterns", 0.5) if "favourite" in thing else Placing("Knowledge", 0.4)
    if relation in _OF_IDENTITY or (relation == "is" and value in kinds.CONDITIONS):
        return Placing("Identity", 1 - rank / 60)
    if relation == "has" and kinds.is_among(value, kinds.ROLES):
        return Placing("People", 0.7)
    if _UNDERTAKING.match(f"{relation} {value}"):
        return Placing("Projects", 0.6)
    return Placing("Patterns" if relation.split(" ")[0] in _HABIT else "Knowledge", 0.5)


def sections_named(text: str) -> list[Section]:
    """In the order in which the text names them."""
    words = (form for word in _WORD.findall(text.lower()) for form in (word, kinds.singular(word)))
    named = (name for word in words for name, traits in SECTIONS.items() if word in traits.words)
    return list(dict.fromkeys(named))


def standing(importance: float, confidence: float, age_days: float, accessed: int) -> float:
    """The retention score, from 0 to 1. The more important a thing is, the less its age counts."""
    recency = 1 / (1 + max(0.0, age_days) / 90)
    use = accessed / (accessed + 3)
    freshness = importance + (1 - importance) * (0.6 * recency + 0.4 * use)
    return importance * freshness * (0.5 + confidence / 2)
