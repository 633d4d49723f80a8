"""Timing one call."""

from collections.abc import Callable
from itertools import count
from time import perf_counter

from nca.memory_store.search.encoder import Encoder, Vectors

_CALLS = count()


def timed(action: Callable[..., object], *arguments: object) -> float:
    """In milliseconds."""
    start = perf_counter()
    action(*arguments)
    return 1000 * (perf_counter() - start)


def encode_afresh(encoder: Encoder, text: str) -> Vectors:
    """White space makes no tokens, but hides the text from the encoder's cache of recent ones."""
    unique = f"{next(_CALLS):b}".replace("0", " ").replace("1", "\t")
    vector: Vectors = encoder.encode([f"{text} {unique}"])[0]
    return vector
