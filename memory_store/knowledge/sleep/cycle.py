"""When a memory last slept, which sleep is due, and the part of it that needs no chat model."""

from datetime import datetime, timedelta

from nca.memory_store.clock import DAY, from_seconds
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.sleep.narration import retry_refused_periods
from nca.memory_store.knowledge.sleep.reflection import reflect_again
from nca.memory_store.knowledge.sleep.story import tell_story
from nca.memory_store.knowledge.sleep.themes import find_themes
from nca.memory_store.knowledge.tool_results import ToolResults
from nca.memory_store.settings import Depth
from nca.memory_store.storage.file import MemoryFile

# A sleep of one depth counts as a sleep of each that follows it here.
DEPTHS: tuple[Depth, ...] = ("full", "deep", "light")


def last_slept(file: MemoryFile, depth: Depth) -> datetime | None:
    seconds = file.db.get_meta(f"slept_{depth}")
    return None if seconds is None else from_seconds(seconds)


def overdue(file: MemoryFile, now: datetime) -> Depth | None:
    """The deepest sleep whose time has come."""
    for depth in DEPTHS:
        last = last_slept(file, depth)
        if last is None or now - last >= file.settings.sleep.cycle(depth).every_days * DAY:
            return depth
    return None


def is_quiet(file: MemoryFile, now: datetime) -> bool:
    """False for an empty memory too, which has nothing to sleep on."""
    last = file.log.recorded_at()
    return last is not None and now - last >= timedelta(minutes=file.settings.sleep.quiet_minutes)


def consolidate(knowledge: Knowledge, depth: Depth, now: datetime) -> None:
    """Cut short at any point, it leaves the sleep due, and the next one keeps what was done."""
    file, tool_results = knowledge.file, ToolResults(knowledge.search)
    tool_results.stage()
    tool_results.flush()
    while knowledge.intake.catch_up():
        pass
    knowledge.search.vectors.reencode()
    rebuild(knowledge, now, file.settings.sleep.cycle(depth).reach)
    with file.db.write():
        if depth == "full" and overdue(file, now) == "full":
            retry_refused_periods(knowledge)
            reflect_again(knowledge)
        for done in DEPTHS[DEPTHS.index(depth) :]:
            file.db.set_meta(f"slept_{done}", now.timestamp())


def rebuild(knowledge: Knowledge, now: datetime, reach: int | None = None) -> None:
    """Themes and the story, by rules."""
    db, insights = knowledge.file.db, knowledge.insights
    if has_lost_some := insights.needs_rebuild():
        reach = None  # what was lost may have been of any age
    epoch = db.version().epoch
    find_themes(knowledge, now, reach)
    tell_story(knowledge)
    # Format 6 kept these as insights. They are facts now.
    insights.replace([*insights.all("lesson"), *insights.all("decision")], [], [])
    with db.write():
        if has_lost_some and db.version().epoch == epoch:
            insights.mark_rebuilt()
            reflect_again(knowledge)
