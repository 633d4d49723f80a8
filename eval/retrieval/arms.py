"""Recall with one thing changed, to see what that thing is worth."""

from typing import Any

from nca.eval.changes import changed
from nca.memory_store.settings import MemorySettings

# Each is the weights that are set to 0.
_SIGNALS = {
    "words": ("words", "exact"),
    "meaning": ("meaning", "sentence"),
    "sentence vectors": ("sentence",),
    "neighbours": ("neighbours", "answer"),
    "conversation": ("conversation", "best_nearby"),
    "speaker": ("speaker",),
    "time": ("time", "said_then", "dated"),
    "graph and episodes": ("graph", "episode"),
    "message shape": ("introduces", "novel", "specific", "personal", "question", "reply"),
}
NO_FLOOR = {"search": {"floor": {"level": -1, "faintest": -1}}}


def ablations(settings: MemorySettings) -> dict[str, MemorySettings]:
    changes: dict[str, dict[str, Any]] = {
        f"without {name}": {"search": {"weights": dict.fromkeys(weights, 0)}}
        for name, weights in _SIGNALS.items()
    } | {
        "without newer-first": {"search": {"reconcile": False}},
        "without the floor": NO_FLOOR,
        "without salience": {"ntas": {"prior": 0}},
        "with strict NTAS": {"ntas": {"strict": True}},
    }
    return {name: changed(settings, change) for name, change in changes.items()}
