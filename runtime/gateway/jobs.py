"""Reads that run beside a user's file. The memory actor imports this, so it stays light."""

from nca.memory_store.parts import Parts
from nca.memory_store.turns import Turns
from nca.runtime.loop import ledger
from nca.runtime.loop.records import Inspection


def recent_turns(parts: Parts, conversation: str, limit: int) -> list[Inspection]:
    with parts.db.snapshot():
        turns = Turns(parts).recent(conversation, limit)
        return [ledger.inspect(parts, turn.id, conversation, with_prompt=False) for turn in turns]
