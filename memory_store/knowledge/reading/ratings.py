"""A model's marks for a message's significance, novelty and density."""

from typing import Literal

from nca.memory_store.knowledge.answers import Answer
from nca.memory_store.records import Experience
from nca.memory_store.search.attention import FLASHBULB_INTENSITY

PRODUCER = "rating/1"
# A flashbulb is permanent, so a model's 5 needs the reflex to have felt something too.
FLASHBULB_NEEDS_REFLEX = 3

Mark = Literal[1, 2, 3, 4, 5]


class Rating(Answer):
    message: str
    significance: Mark
    novelty: Mark
    density: Mark


def rated(reflex: Experience, rating: Rating) -> Experience:
    """The model's marks and the reflex estimate count equally: each errs in its own way."""
    marks = (rating.significance, rating.novelty, rating.density)
    significance, novelty, density = ((mark - 1) / 4 for mark in marks)
    weight = 0.05 + 0.95 * (0.6 * significance + 0.15 * novelty + 0.25 * density)
    ceiling = FLASHBULB_INTENSITY - (reflex.intensity < FLASHBULB_NEEDS_REFLEX)
    return reflex.model_copy(
        update={
            "weight": min(1.0, (reflex.weight + weight) / 2),
            "surprise": (reflex.surprise + novelty) / 2,
            "intensity": min(rating.significance, ceiling),
            "producer": PRODUCER,
        }
    )
