"""Six analysers that study each finished turn and leave a cue for the next."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from nca.subminds.contract import Submind

NAMES = (
    "metacognition",
    "deductive",
    "emotional_coherence",
    "knowledge_graph",
    "anticipatory",
    "consolidation",
)


def load(name: str) -> "Submind":
    return cast("Submind", import_module(f"{__name__}.{name}"))
