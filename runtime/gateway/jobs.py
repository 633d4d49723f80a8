"""Reads that run beside a user's file. The memory actor imports this, so it stays light."""

from datetime import datetime

from nca.memory_store.clock import in_zone
from nca.memory_store.knowledge.calls import ModelProfile
from nca.memory_store.knowledge.episodes import Episode
from nca.memory_store.knowledge.graph.records import GraphView
from nca.memory_store.knowledge.reading import backlog
from nca.memory_store.parts import Parts
from nca.memory_store.turns import Turns
from nca.runtime.loop import ledger
from nca.runtime.loop.records import Inspection


def recent_turns(parts: Parts, conversation: str, limit: int) -> list[Inspection]:
    with parts.db.snapshot():
        turns = Turns(parts).recent(conversation, limit)
        return [ledger.inspect(parts, turn.id, conversation, with_prompt=False) for turn in turns]


def graph(parts: Parts, limit: int, around: str | None) -> GraphView:
    return parts.graph.overview(limit, around)


def unread(parts: Parts, profile: ModelProfile) -> tuple[int, backlog.Estimate]:
    """How many messages there are, and what reading the unread ones would take."""
    with parts.db.snapshot():
        total = parts.db.value("SELECT count(*) FROM messages WHERE NOT superseded")
        return total, backlog.estimate(parts, profile)


def episodes(
    parts: Parts, limit: int, before: datetime | None, cursor: str | None
) -> list[Episode]:
    return parts.episodes.list(limit, before and in_zone(before, parts.settings.zone), cursor)
