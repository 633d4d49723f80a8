"""Whether a text holds a fact, told by its words alone."""

import re

from nca.eval.datasets.records import Wordings
from nca.memory_store.text.stems import stem
from nca.memory_store.text.words import fold

_WORD = re.compile(r"[^\W_]+")


def mentions(text: str, fact: Wordings) -> bool:
    """Whatever the case, accents, hyphens and English endings."""
    said = _stems(text)
    # Some scripts have no spaces to find a word by.
    return any(_stems(w) in said or (not fold(w).isascii() and fold(w) in fold(text)) for w in fact)


def _stems(text: str) -> str:
    return f" {' '.join(map(stem, _WORD.findall(fold(text))))} "
