"""How far a reply in a domain should be trusted, given how earlier ones turned out."""

from collections.abc import Mapping

from nca.memory_store.workspace.outcomes import Expectation

UNTESTED = Expectation(reward=0.85, weight=3)
# Under this the model is told to voice its doubt. Two misses in a row come to 0.51.
DOUBTFUL = 0.6


def confidence(expected: Mapping[str, Expectation]) -> float:
    evidence = (UNTESTED, *expected.values())
    earned = sum(reward * weight for reward, weight in evidence)
    return round(earned / sum(weight for _, weight in evidence), 2)
