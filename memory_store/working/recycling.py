"""Moves pruned text on: staged for sleep, and then flushed to long-term memory."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts


def recycle(parts: "Parts") -> float:
    """Does what is due, and gives the seconds until more may be."""
    return float("inf")
