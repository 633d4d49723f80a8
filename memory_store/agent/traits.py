"""What a sentence does: tells of a limit, a plan or a low mood, asks for detail, makes a claim.

One logistic regression for each trait reads the sentence's vector and its wording.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nca.memory_store.agent.sentences import Traits
from nca.memory_store.search.encoder import Encoder, Vectors, load_encoder

HEADS = Path(__file__).parent
FALLBACK_ENCODER = "english"


class Head(NamedTuple):
    """Each holds one weight for each field of `Traits`."""

    of_vector: Vectors
    of_wording: Mapping[str, Vectors]
    bias: Vectors

    def __call__(self, text: str, vector: Vectors) -> Traits:
        worded = sum(self.of_wording[gram] for gram in grams(text) if gram in self.of_wording)
        scores = vector @ self.of_vector + worded + self.bias
        return Traits(*((1 + np.tanh(scores / 2)) / 2).tolist())


def grams(text: str) -> set[str]:
    """Its words and pairs of words, small ones included. `^` stands before the first."""
    words = re.findall("[a-z]+", text.lower())
    return {*words, *map(" ".join, pairwise(["^", *words]))}


def head_path(encoder_name: str) -> Path:
    return HEADS / f"traits-{encoder_name.rpartition('/')[2]}.npz"


def traits_of(texts: Sequence[str], vectors: Sequence[Vectors], encoder: Encoder) -> list[Traits]:
    """`vectors` are the texts', from `encoder`. One with no head costs a second encoding."""
    if texts and not _has_head(encoder.name):
        encoder = load_encoder(FALLBACK_ENCODER)
        vectors = list(encoder.encode(texts))
    return [_head(encoder.name)(*pair) for pair in zip(texts, vectors, strict=True)]


@cache
def _has_head(encoder_name: str) -> bool:
    return head_path(encoder_name).exists()


@cache
def _head(encoder_name: str) -> Head:
    with np.load(head_path(encoder_name)) as stored:
        of_vector, of_wording, bias = (stored[name].astype(np.float32) for name in Head._fields)
        return Head(of_vector, dict(zip(stored["grams"].tolist(), of_wording, strict=True)), bias)
