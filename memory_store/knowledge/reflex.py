"""A first estimate of how much a message matters, made in microseconds."""

import re
from typing import NamedTuple

from nca.memory_store.records import Experience, Role
from nca.memory_store.search.emotion import Feeling

PRODUCER = "reflex/1"

# At 0.995 an hour this falls below 0.05, and so goes dormant, in two and a half days.
SMALL_TALK_WEIGHT = 0.068
PLAIN_WEIGHT = 0.2
# Each sign takes its share of what is left between the weight so far and 1.
SHARES = {
    "substance": 0.15,
    "names": 0.12,
    "personal": 0.12,
    "facts": 0.5,
    "commitment": 0.6,
    "charge": 0.8,
    "surprise": 0.1,
}
FULL_SUBSTANCE_WORDS = 20
# The agent's own speech is worth finding again, but seldom worth bringing up.
ASSISTANT_SHARE = 0.5
# Charge, or arousal at a discount, from which intensity is 2, 3 and 4. Only a rating gives 5.
INTENSITY_STEPS = (0.25, 0.5, 0.8)
AROUSAL_DISCOUNT = 0.6

_COMMITMENT = re.compile(
    r"\b(?:decided|decision is|agreed|settled on|made up my mind|promised?|signed|booked|deadline"
    r"|(?:i|we) (?:chose|picked)|(?:'ll|will|'s|'m|'re|am|are) go(?:ing)? with|from now on"
    r"|remember (?:that|this|to)|(?:don't|do not|never) forget|remind me|important)\b"
)
_PERSONAL = re.compile(r"\b(?:i|my|we|our)\b")


class Signs(NamedTuple):
    """What the other readers found in a message. `words` leaves out pleasantries."""

    words: int
    names: int
    facts: int
    surprise: float


def estimate(text: str, role: Role, felt: Feeling, signs: Signs) -> Experience:
    stir = max(felt.charge, AROUSAL_DISCOUNT * felt.arousal)
    return Experience(
        emotion=felt.emotion,
        valence=felt.valence,
        arousal=felt.arousal,
        intensity=1 + sum(stir >= step for step in INTENSITY_STEPS),
        weight=round(_weight(text.lower(), role, felt, signs), 3),
        surprise=round(signs.surprise, 3),
        producer=PRODUCER,
    )


def _weight(text: str, role: Role, felt: Feeling, signs: Signs) -> float:
    if not (signs.words or signs.facts or felt.charge >= INTENSITY_STEPS[1]):
        return SMALL_TALK_WEIGHT
    strengths = {
        "substance": min(1.0, signs.words / FULL_SUBSTANCE_WORDS),
        "names": bool(signs.names),
        "personal": bool(_PERSONAL.search(text)),
        "facts": bool(signs.facts),
        "commitment": bool(_COMMITMENT.search(text)),
        "charge": felt.charge,
        "surprise": signs.surprise,
    }
    left = 1 - PLAIN_WEIGHT
    for sign, strength in strengths.items():
        left *= 1 - SHARES[sign] * strength
    return (1 - left) * (ASSISTANT_SHARE if role == "assistant" else 1)
