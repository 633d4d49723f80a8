"""The sentence of a message that is most worth quoting."""

import re

from nca.memory_store.text.clauses import asserted_clauses
from nca.memory_store.text.prose import prose
from nca.memory_store.text.topics import subject_words

# Past this many words of substance, a longer sentence is no better a gist.
ENOUGH_WORDS = 6

_PERSONAL = re.compile(r"\b(?:I|[Mm]y|[Ww]e|[Oo]ur)\b")
# About the conversation in hand, not about the speaker's life.
_IN_PASSING = re.compile(
    r"\b(?:you|your|(?:I|[Ww]e)'(?:ll|d)|I (?:(?:was|am|have|been|also|just|so|a bit|\w+ly) )*"
    r"(?:wonder|think|guess|bet\b|mean|see\b|heard|agree|need (?:some )?(?:help|adv)|looking for"
    r"|curious|glad|grateful|excited|sure|sorry|tired)\w*)\b"
)


def personal_clauses(text: str) -> list[str]:
    """What the speaker asserts of their own life."""
    return [
        clause
        for clause in asserted_clauses(text)
        if _PERSONAL.search(clause) and not _IN_PASSING.search(clause) and subject_words(clause)
    ]


def gist(text: str) -> str:
    """The sentence that says most of the speaker's life, or else the one that says most."""

    def worth(sentence: str) -> tuple[int, ...]:
        own = len(subject_words(" ".join(personal_clauses(sentence))))
        return min(own, ENOUGH_WORDS), min(len(subject_words(sentence)), ENOUGH_WORDS)

    return max(prose(text), key=worth, default="")
