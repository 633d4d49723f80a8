"""Sleep as a chore: a step at a time, when it is due and the user has gone quiet."""

from datetime import datetime
from typing import TYPE_CHECKING

import structlog

from nca.memory_store.sleep import cycle
from nca.runtime.sleep.steps import MOST_FAILURES, model_step
from nca.subminds.contract import Ask, Memory

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

logger = structlog.get_logger()


async def sleep_a_little(memory: Memory, ask: Ask) -> bool:
    """False when there is nothing to do now. How far a sleep has come is in the user's file."""
    if await memory.run(_consolidate_if_due):
        return True
    if (allowed := await memory.run(_may_call)) is None:
        return False
    step = await model_step(memory, ask, *allowed)
    if step is None:
        await memory.run(cycle.allow_calls, 0)
        return False
    if step.error:
        logger.warning("sleep_without_model", reason=step.error)
    await memory.run(cycle.count_call, failed=bool(step.error))
    return True


def waits_for_quiet(parts: "Parts") -> bool:
    """Whether a sleep would go on now, had the user not spoken lately."""
    calls, made, failures = cycle.allowance(parts)
    is_owed = (made < calls and failures < MOST_FAILURES) or cycle.overdue(parts, parts.clock())
    return parts.settings.sleep.scheduled and bool(is_owed and parts.log.latest(parts.clock(), 1))


def _consolidate_if_due(parts: "Parts") -> bool:
    now, rules = parts.clock(), parts.settings.sleep
    if rules.scheduled and cycle.is_quiet(parts, now) and (depth := cycle.overdue(parts, now)):
        cycle.allow_calls(parts, rules.cycle(depth).model_calls)
        cycle.consolidate(parts, depth, now)
        logger.info("slept", depth=depth)
        return True
    if cycle.owes_rebuild(parts):
        cycle.rebuild(parts, now)
        return True
    return False


def _may_call(parts: "Parts") -> tuple[datetime, float] | None:
    calls, made, failures = cycle.allowance(parts)
    now = parts.clock()
    is_allowed = made < calls and failures < MOST_FAILURES and cycle.is_quiet(parts, now)
    return (now, made / calls) if is_allowed else None
