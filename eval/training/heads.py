"""Train the small heads that sort sentences and questions.

Usage: python -m nca.eval.training.heads [TASK...]
"""

import random
import re
import sys
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nca.memory_store.search.encoder import MODELS, Vectors, load_encoder
from nca.memory_store.search.head import (
    WORDS_ONLY,
    Head,
    gram_weight,
    grams,
    head_path,
    softmax,
)

HERE = Path(__file__).parent
# Each task, and the encoders that get a head of their own for it.
TASKS = {
    "disclosure": tuple(MODELS),
    "promise": (),
    "reply": (),
    "spread": (),
    "keeper": ("english",),
}
SENTENCES_PER_FRAME = 6
FOLDS = 5
FEWEST_USES = 2
# The features have unit length, so the penalty is small.
PENALTY = 0.05
STEPS = 400
RATE = 6.0
MOMENTUM = 0.95


class Examples(NamedTuple):
    """The first `written` were written out one by one. The rest were made from frames."""

    labels: list[str]
    texts: list[str]
    written: int


def examples(task: str) -> Examples:
    rows = _rows(f"{task}s.tsv") if (HERE / f"{task}s.tsv").exists() else []
    written = len(rows)
    frames = tomllib.loads((HERE / "frames.toml").read_text("utf-8"))
    choose = random.Random(0).choice
    for label, listed in frames.get(task, {}).items():
        filled = (
            re.sub(r"{(\w+)}", lambda slot: choose(frames["slots"][slot[1]]), frame)
            for frame in listed * SENTENCES_PER_FRAME
        )
        rows += [(label, text) for text in dict.fromkeys(filled)]
    if task == "disclosure":
        heavy = (rest for is_heavy, rest in _rows("moments.tsv") if is_heavy == "1")
        rows += [("lasting", rest.partition("\t")[2]) for rest in heavy]
    if task not in ("spread", "keeper"):
        asked = (text for label, text in _rows("questions.tsv") if label != "reflective")
        rows += [("none", text) for text in asked if task != "reply" or "you" not in text.split()]
    return Examples([label for label, _ in rows], [text for _, text in rows], written)


def _rows(name: str) -> list[tuple[str, str]]:
    lines = (HERE / name).read_text("utf-8").splitlines()
    return [line.partition("\t")[::2] for line in lines if not line.startswith("#")]


def train(labels: Sequence[str], texts: Sequence[str], vectors: Vectors) -> Head:
    """Gradient descent with momentum. `vectors` has no columns for a head of words alone."""
    wordings = [grams(text) for text in texts]
    uses = Counter(gram for wording in wordings for gram in wording)
    vocabulary = sorted(gram for gram, count in uses.items() if count >= FEWEST_USES)
    worded = [[gram_weight(found) * (gram in found) for gram in vocabulary] for found in wordings]
    inputs = np.column_stack((worded, vectors, np.ones(len(texts)))).astype(np.float32)
    names = tuple(sorted(set(labels)))
    wanted = np.array([[label == name for name in names] for label in labels], np.float32)
    weights = np.zeros((inputs.shape[1], len(names)), np.float32)
    velocity = np.zeros_like(weights)
    for _ in range(STEPS):
        slope = inputs.T @ (softmax(inputs @ weights) - wanted) + PENALTY * weights
        velocity = MOMENTUM * velocity - RATE * slope / len(texts)
        weights += velocity
    of_wording, of_vector = np.split(weights[:-1], [len(vocabulary)])
    rows = {gram: row for row, gram in enumerate(vocabulary)}
    return Head(names, rows, of_wording, of_vector, weights[-1])


def cross_validated(known: Examples, vectors: Vectors) -> Counter[str]:
    """How many written sentences of each label are told rightly by a head that never saw them."""
    labels, texts, written = known
    right: Counter[str] = Counter()
    for fold in range(FOLDS):
        held = range(fold, written, FOLDS)
        seen = [place for place in range(len(texts)) if place not in held]
        head = train([labels[i] for i in seen], [texts[i] for i in seen], vectors[seen])
        guesses = head([texts[i] for i in held], vectors[held]).argmax(axis=1)
        right.update(
            labels[i] for i, n in zip(held, guesses, strict=True) if head.labels[n] == labels[i]
        )
    return right


def main() -> None:
    for task in sys.argv[1:] or TASKS:
        labels, texts, written = known = examples(task)
        spaces = {WORDS_ONLY: np.zeros((len(texts), 0), np.float32)}
        spaces |= {one.name: one.encode(texts) for one in map(load_encoder, TASKS[task])}
        for name, vectors in spaces.items():
            train(labels, texts, vectors).save(head_path(task, name))
            if not written:
                continue
            right, counts = cross_validated(known, vectors), Counter(labels[:written])
            shares = (f"{label} {right[label]}/{count}" for label, count in counts.items())
            print(f"{task}, {name}: {', '.join(shares)}")


if __name__ == "__main__":
    main()
