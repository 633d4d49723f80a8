"""The seven sections, which of them a heading names, and how much an entry is worth keeping."""

import re
from typing import NamedTuple

from nca.memory_store.knowledge.facts.records import Fact, Section
from nca.memory_store.text import word_classes as kinds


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

_OF_KIND = {"constraint": 0.95, "instruction": 0.9, "plan": 0.7, "promise": 0.65, "event": 0.5}
_WORD = re.compile("[a-z]+")


def importance_of(fact: Fact) -> float:
    """From 0 to 1."""
    return _OF_KIND.get(fact.kind) or 0.2 + 0.7 * SECTIONS[fact.section].stability


def sections_named(text: str) -> list[Section]:
    """In the order in which the text names them."""
    words = (form for word in _WORD.findall(text.lower()) for form in (word, kinds.singular(word)))
    named = (name for word in words for name, traits in SECTIONS.items() if word in traits.words)
    return list(dict.fromkeys(named))


def retention(importance: float, confidence: float, age_days: float, accessed: int) -> float:
    """From 0 to 1. The more important a thing is, the less its age counts."""
    recency = 1 / (1 + max(0.0, age_days) / 90)
    use = accessed / (accessed + 3)
    freshness = importance + (1 - importance) * (0.6 * recency + 0.4 * use)
    return importance * freshness * (0.5 + confidence / 2)
