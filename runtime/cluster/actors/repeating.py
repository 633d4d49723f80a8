"""Which jobs may be sent again when a shard dies with one in hand, which it may have committed.

They are listed by name, since importing them would slow the start of every process.
"""

from collections.abc import Callable
from typing import Any

_LEDGER = "nca.runtime.loop.ledger"
_STORE = "nca.memory_store.store.MemoryStore"
_TURN_STEPS = "open_turn encode_message renew_turn close_turn inspect finished_turn"
_STORE_READS = "recall context facts fact_history themes story portrait get memories conversations"

ALWAYS = frozenset(
    {
        *(f"{_LEDGER}.{job}" for job in _TURN_STEPS.split()),
        *(f"{_STORE}.{method}" for method in _STORE_READS.split()),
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
# Given these arguments.
WHEN: dict[str, Callable[..., object]] = {
    f"{_STORE}.remember": lambda messages: all(message.id for message in messages),
}


def is_repeatable(job: Callable[..., Any], args: tuple[Any, ...]) -> bool:
    name = f"{job.__module__}.{getattr(job, '__qualname__', '')}"
    return name in ALWAYS or bool(args and name in WHEN and WHEN[name](*args))
