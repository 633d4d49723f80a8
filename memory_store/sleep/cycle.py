"""When a memory last slept, which sleep is due, and the part of it that needs no chat model."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from nca.memory_store.clock import DAY
from nca.memory_store.neocortex.knowledge import keep_portrait
from nca.memory_store.sleep.insights import Insights
from nca.memory_store.sleep.resolves import find_resolves
from nca.memory_store.sleep.settings import Depth
from nca.memory_store.sleep.story import tell_story
from nca.memory_store.sleep.themes import find_themes
from nca.memory_store.working import recycling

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
    recycling.stage(parts)
    recycling.flush(parts)
    while parts.intake.catch_up():
        pass
    parts.index.reencode()
    rebuild(parts, now, parts.settings.sleep.cycle(depth).reach)
    with parts.db.write():
        if depth == "full":
            Insights(parts).allow_new_attempts()
        for done in DEPTHS[DEPTHS.index(depth) :]:
            _note(parts, f"slept_{done}", now.timestamp())


def rebuild(parts: "Parts", now: datetime, reach: int | None = None) -> None:
    if owed := owes_rebuild(parts):
        reach = None  # what was lost may have been of any age
    epoch = parts.db.version().epoch
    find_themes(parts, now, reach)
    tell_story(parts)
    find_resolves(parts, reach)
    keep_portrait(parts, now)
    with parts.db.write() as sql:
        if owed and parts.db.version().epoch == epoch:
            sql.execute("DELETE FROM meta WHERE key = 'rebuild_owed'")


def allow_calls(parts: "Parts", calls: int) -> None:
    """Kept in the file, so that a restart neither loses the rest of a sleep nor begins another."""
    with parts.db.write():
        _note(parts, "sleep_calls", calls)
        _note(parts, "sleep_calls_made", 0)
        _note(parts, "sleep_failures", 0)


def allowance(parts: "Parts") -> tuple[int, int, int]:
    """Model calls allowed, calls made, and failures in a row."""
    calls, made, failures = (
        _noted(parts, key) or 0 for key in ("sleep_calls", "sleep_calls_made", "sleep_failures")
    )
    return calls, made, failures


def count_call(parts: "Parts", *, failed: bool) -> None:
    with parts.db.write():
        _, made, failures = allowance(parts)
        _note(parts, "sleep_calls_made", made + 1)
        _note(parts, "sleep_failures", failures + 1 if failed else 0)


def _noted(parts: "Parts", key: str) -> Any:
    return parts.db.value("SELECT value FROM meta WHERE key = ?", (key,))


def _note(parts: "Parts", key: str, value: float) -> None:
    with parts.db.write() as sql:
        sql.execute("INSERT OR REPLACE INTO meta VALUES (?, ?)", (key, value))
