"""Which jobs may be sent again when a shard dies with one in hand, which it may have committed.

They are listed by name, since importing them would slow the start of every process.
"""

from collections.abc import Callable
from typing import Any

_LEDGER = "nca.runtime.loop.ledger"
_TURN_STEPS = "open_turn encode_message renew_turn close_turn inspect finished_turn"

ALWAYS = frozenset(
    {
        *(f"{_LEDGER}.{job}" for job in _TURN_STEPS.split()),
        "nca.runtime.workspace_jobs.journal_entries",
        "nca.runtime.workspace_jobs.write_item",
        "nca.runtime.workspace_jobs.advice_for",
        "nca.runtime.layers.census.take_census",
        "nca.runtime.loop.private.open_privately",
        "nca.runtime.loop.recollection.recollect",
        "nca.runtime.loop.tasks.ledger.briefing",
        "nca.runtime.loop.tasks.ledger.progress",
        "nca.runtime.executive.tools.action_gate.precautions",
    }
)


def is_repeatable(job: Callable[..., Any], /, *_: object, **__: object) -> bool:
    name = f"{job.__module__}.{getattr(job, '__qualname__', '')}"
    return name in ALWAYS
