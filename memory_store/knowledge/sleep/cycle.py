"""When a memory last slept, which sleep is due, and the part of it that needs no chat model."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.sleep.narration import allow_new_tellings
from nca.memory_store.knowledge.sleep.story import tell_story
from nca.memory_store.knowledge.sleep.themes import find_themes
from nca.memory_store.settings import Depth

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# A sleep of one depth counts as a sleep of each that follows it here.
DEPTHS: tuple[Depth, ...] = ("full", "deep", "light")


def overdue(parts: "Parts", now: datetime) -> Depth | None:
    """The deepest sleep whose time has come."""
    for depth in DEPTHS:
        last = _noted(parts, f"slept_{depth}")
        period = parts.settings.sleep.cycle(depth).every_days * DAY
        if last is None or now.timestamp() - last >= period.total_seconds():
            return depth
    return None


def is_quiet(parts: "Parts", now: datetime) -> bool:
    """False for an empty memory too, which has nothing to sleep on."""
    last = parts.db.value("SELECT recorded_at FROM messages ORDER BY seq DESC LIMIT 1")
    return last is not None and now.timestamp() - last >= parts.settings.sleep.quiet_minutes * 60


def owes_rebuild(parts: "Parts") -> bool:
    return bool(_noted(parts, "rebuild_owed"))


def consolidate(parts: "Parts", depth: Depth, now: datetime) -> None:
    """Cut short at any point, it leaves the sleep due, and the next one keeps what was done."""
    parts.workspace.tool_results.stage()
    parts.workspace.tool_results.flush()
    while parts.intake.catch_up():
        pass
    parts.index.reencode()
    rebuild(parts, now, parts.settings.sleep.cycle(depth).reach)
    with parts.db.write() as sql:
        if depth == "full" and overdue(parts, now) == "full":
            allow_new_tellings(parts)
        for done in DEPTHS[DEPTHS.index(depth) :]:
            sql.execute("REPLACE INTO meta VALUES (?, ?)", (f"slept_{done}", now.timestamp()))


def rebuild(parts: "Parts", now: datetime, reach: int | None = None) -> None:
    if owed := owes_rebuild(parts):
        reach = None  # what was lost may have been of any age
    epoch, insights = parts.db.version().epoch, parts.knowledge.insights
    find_themes(parts, now, reach)
    tell_story(parts)
    # Format 6 kept these as insights. They are facts now.
    insights.replace([*insights.all("lesson"), *insights.all("decision")], [], [])
    with parts.db.write() as sql:
        if owed and parts.db.version().epoch == epoch:
            sql.execute("DELETE FROM meta WHERE key IN ('rebuild_owed', 'reflected')")


def _noted(parts: "Parts", key: str) -> Any:
    return parts.db.value("SELECT value FROM meta WHERE key = ?", (key,))
