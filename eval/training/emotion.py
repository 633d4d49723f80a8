"""Train the emotion head.

Usage: python -m nca.eval.training.emotion GOEMOTIONS_DIR [--encoder NAME]

GoEmotions (Demszky et al., Google Research; Apache-2.0) teaches the emotions. It has few flat
statements such as "My father died", so `moments.tsv` adds model-written, model-labelled ones.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from platformdirs import user_cache_path

from nca.eval.training.vectors import cached_vectors
from nca.memory_store.search.emotion import EMOTIONS, Head, probabilities
from nca.memory_store.search.encoder import Encoder, Vectors, load_encoder
from nca.memory_store.search.head import head_path

MOMENTS = Path(__file__).parent / "moments.tsv"
HELD_OUT_ONE_IN = 5

HIDDEN = 128
STEPS = 2500
BATCH = 256
MOMENTS_PER_BATCH = 128
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.1
# Noise on the inputs keeps a few hundred moments from being learnt by heart.
NOISE = 0.9
CHARGE_EMPHASIS = 4.0
# How heavy a comment with each label is. Most sadness and fear on Reddit is about other people.
CHARGE_OF = {"grief": 0.9, "fear": 0.5, "nervousness": 0.5, "sadness": 0.45}


class Examples(NamedTuple):
    vectors: Vectors
    emotions: Vectors
    charges: Vectors


def goemotions(path: Path, encoder: Encoder, cache: Path, limit: int | None) -> Examples:
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()[:limit]]
    labels = [[EMOTIONS[int(number)] for number in row[1].split(",")] for row in rows]
    charges = [max(CHARGE_OF.get(label, 0.0) for label in own) for own in labels]
    return _examples(cached_vectors([row[0] for row in rows], encoder, cache), labels, charges)


def is_held_out(moment: str) -> bool:
    return zlib.crc32(moment.encode()) % HELD_OUT_ONE_IN == 0


def moments(encoder: Encoder, cache: Path, *, held_out: bool) -> Examples:
    lines = [line for line in MOMENTS.read_text("utf-8").splitlines() if not line.startswith("#")]
    rows = [row for row in (line.split("\t") for line in lines) if is_held_out(row[2]) == held_out]
    vectors = cached_vectors([row[2] for row in rows], encoder, cache)
    return _examples(vectors, [[row[1]] for row in rows], [float(row[0]) for row in rows])


def _examples(vectors: Vectors, labels: list[list[str]], charges: list[float]) -> Examples:
    emotions = np.array([[(e in own) / len(own) for e in EMOTIONS] for own in labels], np.float32)
    return Examples(vectors, emotions, np.array(charges, np.float32))


def train(comments: Examples, flat: Examples) -> Head:
    """AdamW on the sum of the two cross-entropies, with inputs scaled to unit variance."""
    random = np.random.default_rng(0)
    width, outputs = comments.vectors.shape[1], len(EMOTIONS) + 1
    scale = np.float32(width**0.5)
    head = Head(
        random.standard_normal((width, HIDDEN), np.float32) / scale,
        np.zeros(HIDDEN, np.float32),
        np.zeros((HIDDEN, outputs), np.float32),
        np.zeros(outputs, np.float32),
    )
    means, squares = ([np.zeros_like(weights) for weights in head] for _ in range(2))
    for step in range(1, STEPS + 1):
        some = random.integers(len(comments.vectors), size=BATCH)
        few = random.integers(len(flat.vectors), size=MOMENTS_PER_BATCH)
        vectors, emotions, charges = (
            np.concatenate((a[some], b[few])) for a, b in zip(comments, flat, strict=True)
        )
        noisy = vectors * scale + NOISE * random.standard_normal(vectors.shape, np.float32)
        gradients = _gradients(head, Examples(noisy, emotions, charges))
        rate = LEARNING_RATE * (1 - step / STEPS)
        for weights, gradient, mean, square in zip(head, gradients, means, squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            weights -= rate * (mean / (np.sqrt(square) + 1e-8) + WEIGHT_DECAY * weights)
    return head._replace(hidden=head.hidden * scale)


def _gradients(head: Head, batch: Examples) -> Head:
    layer = np.maximum(0, batch.vectors @ head.hidden + head.hidden_bias)
    emotions, charges = probabilities(layer @ head.output + head.output_bias)
    errors = np.column_stack(
        (emotions - batch.emotions, CHARGE_EMPHASIS * (charges - batch.charges))
    )
    back = (errors @ head.output.T) * (layer > 0)
    return Head(batch.vectors.T @ back, back.sum(axis=0), layer.T @ errors, errors.sum(axis=0))


def report(head: Head, dev: Examples, held_out: Examples) -> str:
    emotions, charges = head(dev.vectors)
    right = dev.emotions[np.arange(len(emotions)), emotions.argmax(axis=1)] > 0
    opened, heavy = head(held_out.vectors)[1] >= 0.5, held_out.charges >= 0.5
    return (
        f"GoEmotions dev ({len(right):,}): top emotion among the raters' {right.mean():.3f} "
        f"(always neutral: {(dev.emotions[:, -1] > 0).mean():.3f}); "
        f"light comments charged {(charges[dev.charges == 0] >= 0.5).mean():.3f}\n"
        f"Held-out moments: heavy charged {opened[heavy].sum()}/{heavy.sum()}, "
        f"light charged {opened[~heavy].sum()}/{(~heavy).sum()}"
    )


def main(
    folder: Path, encoder: str = "english", limit: int | None = None, cache: Path | None = None
) -> None:
    """Train on FOLDER's train.tsv, or its first --limit lines, and score on its dev.tsv."""
    model, cache = load_encoder(encoder), cache or user_cache_path("nca") / "training"
    comments = goemotions(folder / "train.tsv", model, cache, limit)
    head = train(comments, moments(model, cache, held_out=False))
    halved = {name: weights.astype(np.float16) for name, weights in head._asdict().items()}
    np.savez_compressed(head_path("emotion", model.name), allow_pickle=False, **halved)
    dev = goemotions(folder / "dev.tsv", model, cache, limit)
    typer.echo(report(head, dev, moments(model, cache, held_out=True)))


if __name__ == "__main__":
    typer.run(main)
