"""How a message feels, read from its vector by a small trained network."""

from functools import cache
from typing import NamedTuple

import numpy as np
import structlog
from pydantic import Field

from nca.memory_store.records import Record
from nca.memory_store.search.encoder import Encoder, Vectors, load_encoder
from nca.memory_store.search.head import head_path, softmax

FALLBACK_ENCODER = "english"

# GoEmotions' labels, in its order, each placed on the plane of valence and arousal.
AFFECT = {
    "admiration": (0.7, 0.45),
    "amusement": (0.7, 0.55),
    "anger": (-0.8, 0.9),
    "annoyance": (-0.5, 0.55),
    "approval": (0.4, 0.25),
    "caring": (0.5, 0.35),
    "confusion": (-0.2, 0.4),
    "curiosity": (0.1, 0.35),
    "desire": (0.3, 0.5),
    "disappointment": (-0.6, 0.4),
    "disapproval": (-0.4, 0.4),
    "disgust": (-0.8, 0.65),
    "embarrassment": (-0.5, 0.6),
    "excitement": (0.8, 0.9),
    "fear": (-0.8, 0.9),
    "gratitude": (0.6, 0.25),
    "grief": (-1.0, 0.7),
    "joy": (0.9, 0.7),
    "love": (0.8, 0.55),
    "nervousness": (-0.6, 0.75),
    "optimism": (0.5, 0.4),
    "pride": (0.8, 0.6),
    "realization": (0.0, 0.35),
    "relief": (0.6, 0.25),
    "remorse": (-0.5, 0.35),
    "sadness": (-0.8, 0.5),
    "surprise": (0.1, 0.75),
    "neutral": (0.0, 0.1),
}
EMOTIONS = tuple(AFFECT)
_PLANE = np.array(list(AFFECT.values()), np.float32)

logger = structlog.get_logger()


class Feeling(Record):
    """`charge` is the probability of a heavy moment: grief, fear, vulnerability or great joy."""

    emotion: str = "neutral"
    valence: float = Field(default=0.0, ge=-1, le=1)
    arousal: float = Field(default=0.0, ge=0, le=1)
    charge: float = Field(default=0.0, ge=0, le=1)


class Head(NamedTuple):
    """One hidden layer. The outputs are a score for each emotion, then one for charge."""

    hidden: Vectors
    hidden_bias: Vectors
    output: Vectors
    output_bias: Vectors

    def __call__(self, vectors: Vectors) -> tuple[Vectors, Vectors]:
        layer = np.maximum(0, vectors @ self.hidden + self.hidden_bias)
        return probabilities(layer @ self.output + self.output_bias)


def probabilities(scores: Vectors) -> tuple[Vectors, Vectors]:
    """Of each emotion, and of charge."""
    return softmax(scores[..., :-1]), (1 + np.tanh(scores[..., -1] / 2)) / 2


def feeling(text: str, vector: Vectors, encoder: Encoder) -> Feeling:
    """`vector` is the text's, from `encoder`. One with no head costs a second encoding."""
    head = _head(encoder.name)
    if head is None:
        english = load_encoder(FALLBACK_ENCODER)
        return feeling(text, english.encode([text])[0], english)
    emotions, charge = head(vector)
    valence, arousal = (emotions @ _PLANE).tolist()
    return Feeling(
        emotion=EMOTIONS[emotions.argmax()],
        valence=round(valence, 3),
        arousal=round(arousal, 3),
        charge=round(float(charge), 3),
    )


@cache
def _head(encoder_name: str) -> Head | None:
    path = head_path("emotion", encoder_name)
    if not path.exists() and encoder_name != load_encoder(FALLBACK_ENCODER).name:
        logger.info("emotion_read_by_fallback_encoder", encoder=encoder_name)
        return None
    with np.load(path) as weights:
        return Head(*(weights[name].astype(np.float32) for name in Head._fields))
