"""Chooses by what each option has earned, and tries the others while it is unsure."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import TypeVar

from nca.memory_store.workspace.outcomes import Expectation

Choice = TypeVar("Choice", bound=str)

# What is assumed of the usual choice, and of any other, before there are outcomes.
USUAL = Expectation(reward=0.75, weight=2)
OTHER = Expectation(reward=0.6, weight=2)
# Above 1, draws stay nearer their means than the evidence warrants: fewer turns go on trials.
DECISIVENESS = 2.5
FLAWLESS = 0.999


def choose(
    options: Sequence[Choice], expected: Mapping[str, Expectation], random: Random
) -> Choice:
    """Thompson sampling. The first option is the usual one, and holds until it has disappointed."""
    usual = options[0]
    if expected.get(usual, Expectation(reward=1)).reward >= FLAWLESS:
        return usual

    def draw(option: Choice) -> float:
        evidence = (USUAL if option == usual else OTHER, expected.get(option, Expectation()))
        good = sum(reward * weight for reward, weight in evidence)
        bad = sum((1 - reward) * weight for reward, weight in evidence)
        return random.betavariate(DECISIVENESS * good, DECISIVENESS * bad)

    return max(options, key=draw)
