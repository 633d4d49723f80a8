"""A small trained classifier of sentences, which reads their vectors and their wording."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nca.memory_store.search.encoder import Vectors
from nca.memory_store.text.sentences import sentences

HEADS = Path(__file__).parent / "heads"
# The name of a head that needs no vectors, and so serves any encoder.
WORDS_ONLY = "words"

_WORD = re.compile(r"\w+|\?")


class Head(NamedTuple):
    """A softmax regression. Each array has a column for each label."""

    labels: tuple[str, ...]
    rows: Mapping[str, int]
    of_wording: Vectors
    of_vector: Vectors
    bias: Vectors

    def __call__(self, texts: Sequence[str], vectors: Vectors | None = None) -> Vectors:
        """For each text, the probability of each label."""
        scores = np.array([self._worded(text) for text in texts]) + self.bias
        if vectors is not None and len(self.of_vector):
            scores += vectors @ self.of_vector
        return softmax(scores)

    def _worded(self, text: str) -> Vectors:
        found = grams(text)
        rows = [self.rows[gram] for gram in found if gram in self.rows]
        scores: Vectors = self.of_wording[rows].sum(axis=0) * gram_weight(found)
        return scores

    def save(self, path: Path) -> None:
        np.savez_compressed(
            path,
            labels=self.labels,
            grams=list(self.rows),
            of_wording=self.of_wording.astype(np.float16),
            of_vector=self.of_vector.astype(np.float16),
            bias=self.bias,
        )


def softmax(scores: Vectors) -> Vectors:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Vectors = odds / odds.sum(axis=-1, keepdims=True)
    return shares


def grams(text: str) -> set[str]:
    """Words and pairs of words, which hold the person and tense that a vector blurs."""
    words = _WORD.findall(text.lower())
    return {*words, *map(" ".join, pairwise(["^", *words]))}


def gram_weight(found: set[str]) -> float:
    """So that a long sentence is no surer than a short one."""
    return float(max(1, len(found)) ** -0.5)


def head_path(task: str, encoder: str) -> Path:
    return HEADS / f"{task}-{encoder.rpartition('/')[2]}.npz"


# A turn asks several times of one question, and so do its subminds.
@lru_cache(maxsize=16)
def likelihood(task: str, text: str) -> float:
    """For the likeliest of its sentences, by a head of words whose label is its task's name."""
    head, said = load_head(task), [text[start:end] for start, end in sentences(text)]
    return float(head(said)[:, head.labels.index(task)].max()) if said else 0.0


@cache
def load_head(task: str, encoder: str = WORDS_ONLY) -> Head:
    path = head_path(task, encoder)
    with np.load(path if path.exists() else head_path(task, WORDS_ONLY)) as stored:
        return Head(
            tuple(stored["labels"].tolist()),
            {gram: row for row, gram in enumerate(stored["grams"].tolist())},
            *(stored[name].astype(np.float32) for name in ("of_wording", "of_vector", "bias")),
        )
