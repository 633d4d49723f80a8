"""Which jobs may be sent again when a shard dies with one in hand, which it may have committed.

They are listed by name, since importing them would slow the start of every process.
"""

from collections.abc import Callable
from typing import Any

ALWAYS = frozenset(
    {
        "nca.runtime.layers.snapshot.take_census",
    }
)


def is_repeatable(job: Callable[..., Any], /, *_: object, **__: object) -> bool:
    name = f"{job.__module__}.{getattr(job, '__qualname__', '')}"
    return name in ALWAYS
