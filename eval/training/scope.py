"""Train the regression that tells a question about a whole life from a narrow or a general one.

Usage: python -m nca.eval.training.scope
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nca.memory_store.agent.traits import grams
from nca.memory_store.search.encoder import Vectors, load_encoder
from nca.memory_store.text.asking import driving_question
from nca.runtime.loop.perception.scope import ENCODER, WEIGHTS, Regression, is_reflective

QUESTIONS = Path(__file__).parent / "questions.tsv"
FOLDS = 5
FEWEST_USES = 3
# A unit vector's entries are small, and one penalty covers them and the words.
VECTOR_SCALE = 5
NEWTON_STEPS = 8


class Example(NamedTuple):
    label: str
    text: str
    vector: Vectors


def examples() -> list[Example]:
    lines = QUESTIONS.read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    vectors = load_encoder(ENCODER).encode([text for _, text in rows])
    return [Example(row[0], row[1], vector) for row, vector in zip(rows, vectors, strict=True)]


def train(known: Sequence[Example]) -> Regression:
    """Newton's method, with an L2 penalty of 1."""
    wordings = [grams(example.text) for example in known]
    uses = Counter(gram for wording in wordings for gram in wording)
    vocabulary = sorted(gram for gram, count in uses.items() if count >= FEWEST_USES)
    vectors = VECTOR_SCALE * np.array([example.vector for example in known])
    worded = np.array([[gram in wording for gram in vocabulary] for wording in wordings])
    inputs = np.column_stack((vectors, worded, np.ones(len(known))))
    wanted = np.array([example.label == "reflective" for example in known])
    weights = np.zeros(inputs.shape[1])
    for _ in range(NEWTON_STEPS):
        odds = 1 / (1 + np.exp(-inputs @ weights))
        curvature = (inputs.T * (odds * (1 - odds))) @ inputs + np.eye(len(weights))
        weights -= np.linalg.solve(curvature, inputs.T @ (odds - wanted) + weights)
    of_vector, of_wording = np.split(weights[:-1].astype(np.float32), [vectors.shape[1]])
    by_gram = dict(zip(vocabulary, of_wording.tolist(), strict=True))
    return Regression(VECTOR_SCALE * of_vector, by_gram, float(weights[-1]))


def cross_validated(known: Sequence[Example]) -> Counter[str]:
    """How many of each label are taken for reflective, by a regression that has not seen them."""
    taken: Counter[str] = Counter()
    for fold in range(FOLDS):
        regression = train([one for place, one in enumerate(known) if place % FOLDS != fold])
        for label, text, _ in known[fold::FOLDS]:
            taken[label] += is_reflective(text, driving_question(text), regression)
    return taken


def main() -> None:
    regression = train(known := examples())
    np.savez_compressed(
        WEIGHTS,
        of_vector=regression.of_vector,
        grams=list(regression.of_wording),
        of_wording=np.array(list(regression.of_wording.values()), np.float32),
        bias=regression.bias,
    )
    taken = cross_validated(known)
    for label, count in Counter(example.label for example in known).items():
        print(f"{label}: {taken[label]} of {count} taken for reflective")


if __name__ == "__main__":
    main()
