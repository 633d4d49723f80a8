"""LoCoMo's token F1, and its score for abstaining."""

import re
import string
from collections import Counter
from statistics import fmean

from nca.eval.datasets import Question
from nca.memory_store.text.stems import stem

_UNPUNCTUATED = str.maketrans("", "", string.punctuation)
_DROPPED = frozenset({"a", "an", "the", "and"})
_ABSTAINS = re.compile(
    r"\bno information\b|\bnot mentioned\b|(?:\bnot|n['’]t) know\b"
    r"|(?:\bnever|\bnot|n['’]t) (?:mention(?:ed)?|told me|tell me)\b",
    re.IGNORECASE,
)


def f1(question: Question, reply: str) -> float:
    if question.abstain:
        return float(bool(_ABSTAINS.search(reply)))
    if question.category == "multi-hop":
        # Each item of a list is matched with the part of the reply that suits it best.
        items, parts = question.answer.split(","), reply.split(",")
        return fmean(max(_overlap(item, part) for part in parts) for item in items)
    # An open question's answer is followed by its grounds.
    answer = question.answer.split(";")[0] if question.category == "open" else question.answer
    return _overlap(answer, reply)


def _overlap(answer: str, reply: str) -> float:
    wanted, given = _words(answer), _words(reply)
    shared = (wanted & given).total()
    return 2 * shared / (wanted.total() + given.total()) if shared else 0.0


def _words(text: str) -> Counter[str]:
    words = text.lower().translate(_UNPUNCTUATED).split()
    return Counter(stem(word) for word in words if word not in _DROPPED)
