"""Tool results: kept and findable by their words at once, then staged for sleep, then flushed.

Only the flush encodes them, so a burst of tool calls costs no encoder time while it lasts.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nca.memory_store.records import Message
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.pending import WorkKind
from nca.memory_store.storage.tombstones import Tombstones

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

NEVER = float("inf")


def keep(parts: "Parts", results: Sequence[Message]) -> list[str]:
    """The ids of those that are stored. One that was forgotten stays so."""
    with parts.db.write():
        buried = Tombstones(parts.db, parts.settings.zone)
        wanted = [one for one in results if parts.log.find(one) or not buried.cover_source(one)]
        appended = [parts.log.append(result) for result in wanted]
        new = [message for message, is_new in appended if is_new]
        parts.index.add_text(new)
        parts.work.add("stage", [message.seq for message in new])
    return [message.id for message, _ in appended]


def recycle(parts: "Parts") -> float:
    """Does what is due, and gives the seconds until more may be."""
    if _due(parts, "stage") <= 0:
        stage(parts)
    if _due(parts, "flush") <= 0:
        flush(parts)
    return max(0.0, min(_due(parts, "stage"), _due(parts, "flush")))


def stage(parts: "Parts") -> None:
    """A result that only repeats an earlier one goes no further."""
    with parts.db.write():
        pruned = parts.work.available("stage", -1)
        distinct = parts.db.read(
            f"SELECT min(seq) FROM messages WHERE seq IN {EACH} GROUP BY text", (each(pruned),)
        )
        parts.work.finish("stage", pruned)
        parts.work.add("flush", [seq for (seq,) in distinct])


def flush(parts: "Parts") -> None:
    """Hands what is staged to the encoder, after which it is found by its meaning too."""
    with parts.db.write():
        staged = parts.work.available("flush", -1)
        parts.work.finish("flush", staged)
        parts.work.add("encode", staged)


def _due(parts: "Parts", kind: WorkKind) -> float:
    """In seconds from now."""
    oldest = parts.db.value(
        """SELECT recorded_at FROM messages
           WHERE seq = (SELECT min(seq) FROM work WHERE kind = ?)""",
        (kind,),
    )
    if oldest is None:
        return NEVER
    latest = parts.db.value("SELECT recorded_at FROM messages ORDER BY seq DESC LIMIT 1")
    rules = parts.settings.recycling
    period = rules.stage_minutes if kind == "stage" else rules.flush_minutes
    due: float = min(oldest + 60 * period, latest + 60 * rules.idle_minutes)
    return due - parts.clock().timestamp()
