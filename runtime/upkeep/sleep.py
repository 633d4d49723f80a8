"""Reading and sleep as background work: a step at a time, within the user's allowance."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TYPE_CHECKING

import structlog

from nca.memory_store.jobs import Ask, Memory
from nca.memory_store.knowledge import allowance
from nca.memory_store.knowledge.calls import Call, ModelProfile
from nca.memory_store.knowledge.reading import backlog
from nca.memory_store.knowledge.sleep import cycle
from nca.memory_store.knowledge.sleep.steps import Profile, capable, make, next_of_sleep
from nca.memory_store.knowledge.stretches import Unread
from nca.runtime.models.chat import ModelCard
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

logger = structlog.get_logger()


def profile_of(settings: Settings, card: Callable[[], Awaitable[ModelCard]]) -> Profile:
    """Of the light model."""
    light, mode = settings.light or settings.reasoner, settings.memory.reading.mode

    async def profile() -> ModelProfile:
        selects = light.is_embedded if mode == "auto" else mode == "select"
        # What a selection shows fits any window, and asking for the card would start the model.
        return ModelProfile(selects=True) if selects else ModelProfile(window=(await card()).window)

    return profile


async def read_a_little(memory: Memory, ask: Ask, profile: Profile = capable) -> bool:
    """False when there is nothing to do now."""
    if not await memory.run(_to_read):
        return False
    model = await profile()
    if not model.selects:
        await memory.run(_outgrow_selections)
    if not (owed := await memory.run(_to_read)):
        return False
    if call := await memory.run(backlog.next_reading, model, owed):
        await _make(memory, ask, call, is_reading=True)
    return True


async def sleep_a_little(memory: Memory, ask: Ask, profile: Profile = capable) -> bool:
    """False when there is nothing to do now. How far a sleep has come is in the user's file."""
    if await memory.run(_consolidate_if_due):
        return True
    if not await memory.run(_may_reflect):
        return False
    call = await memory.run(
        lambda parts, model: next_of_sleep(parts, model, parts.clock()), await profile()
    )
    if call is None:
        await memory.run(allowance.update, sleep_left=0)
        return False
    await _make(memory, ask, call, is_reading=False)
    return True


def waits_for_quiet(parts: "Parts") -> bool:
    """Whether reading or sleep would go on now, but for a recent message or a recent failure."""
    owed = parts.stretches.owed(newest_first=True, limit=1)
    if owed and allowance.may_read(parts, owed[0].said_at):
        return True
    is_owed = allowance.may_reflect(parts) or cycle.overdue(parts, parts.clock())
    return parts.settings.sleep.scheduled and bool(is_owed and parts.log.latest(parts.clock(), 1))


async def _make(memory: Memory, ask: Ask, call: Call, *, is_reading: bool) -> None:
    step = await make(memory, ask, call)
    if step.error:
        logger.warning("background_call_failed", prompt=call.prompt, reason=step.error)
    await memory.run(allowance.count_call, is_reading=is_reading, failed=bool(step.error))
    if step.messages_read >= backlog.LONG_STRETCH:
        await memory.run(_allow_sleep)


def _to_read(parts: "Parts") -> list[Unread]:
    quiet = timedelta(minutes=parts.settings.sleep.quiet_minutes)
    owed = [] if _is_paused(parts) else backlog.ready(parts, parts.clock() - quiet)
    return owed if owed and allowance.may_read(parts, owed[0].said_at) else []


def _outgrow_selections(parts: "Parts") -> None:
    parts.stretches.outgrow_selections()


def _allow_sleep(parts: "Parts") -> None:
    """So much news, as after an import, need not wait for tomorrow's sleep."""
    if parts.settings.sleep.scheduled:
        allowance.update(parts, sleep_left=parts.settings.sleep.light.model_calls)


def _consolidate_if_due(parts: "Parts") -> bool:
    now, rules = parts.clock(), parts.settings.sleep
    if rules.scheduled and cycle.is_quiet(parts, now) and (depth := cycle.overdue(parts, now)):
        allowance.update(parts, sleep_left=rules.cycle(depth).model_calls)
        cycle.consolidate(parts, depth, now)
        logger.info("slept", depth=depth)
        return True
    if cycle.owes_rebuild(parts):
        cycle.rebuild(parts, now)
        return True
    return False


def _may_reflect(parts: "Parts") -> bool:
    is_free = cycle.is_quiet(parts, parts.clock()) and not _is_paused(parts)
    return is_free and allowance.may_reflect(parts)


def _is_paused(parts: "Parts") -> bool:
    return allowance.allowance(parts).paused_until > parts.clock().timestamp()
