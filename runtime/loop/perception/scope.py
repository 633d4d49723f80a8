"""Whether a question is about the user's life as a whole: a pattern, a change, a verdict, counsel.

Such questions have no telltale words, so a logistic regression reads the vector and the wording.
"""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import structlog

from nca.memory_store.agent.traits import grams
from nca.memory_store.search.encoder import Vectors, load_encoder

WEIGHTS = Path(__file__).parent / "scope.npz"
ENCODER = "english"
# In log-odds, about 0.7: a wide recall for a narrow question costs time and buries the answer.
LEAST_SCORE = 0.85
# A longer message is mostly telling, and only its question is read.
BRIEF_WORDS = 40

_SELF = re.compile(r"\b(?:i|me|my|myself|we|us|our)\b", re.IGNORECASE)
_LOOKS_UP = re.compile(
    r"\W*(?:when|where|how (?:many|much|long|old|often)|(?:\w+ you )?remind me)\b", re.IGNORECASE
)

logger = structlog.get_logger()


class Regression(NamedTuple):
    of_vector: Vectors
    of_wording: Mapping[str, float]
    bias: float

    def __call__(self, text: str, vector: Vectors) -> float:
        worded = sum(self.of_wording.get(gram, 0) for gram in grams(text))
        return float(vector @ self.of_vector) + worded + self.bias


def is_reflective(text: str, question: str | None, regression: Regression | None = None) -> bool:
    if not (question and _SELF.search(text)) or _LOOKS_UP.match(question):
        return False
    read = text if len(text.split()) <= BRIEF_WORDS else question
    try:
        (vector,) = load_encoder(ENCODER).encode([read])
    except Exception as error:  # whatever the encoder's trouble, the user still gets a reply
        logger.warning("scope_unread", error=type(error).__name__)
        return False
    return (regression or _trained())(read, vector) >= LEAST_SCORE


@cache
def _trained() -> Regression:
    with np.load(WEIGHTS) as stored:
        wording = dict(zip(stored["grams"].tolist(), stored["of_wording"].tolist(), strict=True))
        return Regression(stored["of_vector"], wording, float(stored["bias"]))
