"""A whole sleep, from start to end, for whoever asks for one."""

import asyncio
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from nca.memory_store.neocortex.knowledge import keep_portrait, portrait
from nca.memory_store.neocortex.sizes import tokens
from nca.memory_store.records import Record
from nca.memory_store.sleep import cycle
from nca.memory_store.sleep.insights import Insights
from nca.memory_store.sleep.records import Insight
from nca.memory_store.sleep.settings import Depth
from nca.runtime.models.chat import PreemptedError
from nca.runtime.sleep.steps import MOST_FAILURES, Step, model_step
from nca.subminds.contract import Ask, Memory

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

AFTER_A_TURN_SECONDS = 1.0

# Told how many model calls have been made, and the most that will be.
Progress = Callable[[int, int], object]


class SleepReport(Record):
    """`themes`, `story` and `facts_held` are the whole memory's; `new_facts` are this sleep's."""

    depth: Depth
    themes: tuple[Insight, ...]
    story: tuple[Insight, ...]
    facts_held: int
    portrait_tokens: int
    new_facts: tuple[str, ...]
    model_calls: int
    failed_calls: int
    reworded: int
    # Whether it stopped at its limit of calls.
    at_limit: bool
    # Why the last failed call failed.
    model_error: str | None


async def sleep(
    memory: Memory,
    ask: Ask | None,
    now: datetime,
    *,
    depth: Depth | None = None,
    calls: int | None = None,
    progress: Progress = lambda *_: None,
) -> SleepReport:
    """With no `ask`, or one that fails, the rules' themes, story and portrait stand.

    `depth` is by default the deepest that is due, and `calls` that depth's limit. A call that
    gives way to a turn is made again after it.
    """
    depth = depth or await memory.run(cycle.overdue, now) or "light"
    await memory.run(cycle.consolidate, depth, now)
    calls = await memory.run(_calls, depth) if calls is None else calls
    steps: list[Step] = []
    while ask and len(steps) < calls and not _has_failed(steps):
        progress(len(steps), calls)
        try:
            step = await model_step(memory, ask, now, len(steps) / calls)
        except PreemptedError:
            await asyncio.sleep(AFTER_A_TURN_SECONDS)
            continue
        if step is None:
            break
        steps.append(step)
    return await memory.run(_wake, depth, now, steps, calls)


def _has_failed(steps: list[Step]) -> bool:
    return sum(bool(step.error) for step in steps[-MOST_FAILURES:]) == MOST_FAILURES


def _calls(parts: "Parts", depth: Depth) -> int:
    return parts.settings.sleep.cycle(depth).model_calls


def _wake(
    parts: "Parts", depth: Depth, now: datetime, steps: list[Step], calls: int
) -> SleepReport:
    new_facts = dict.fromkeys(fact for step in steps for fact in step.facts)
    if new_facts:
        keep_portrait(parts, now)
    errors = [step.error for step in steps if step.error]
    return SleepReport(
        depth=depth,
        themes=tuple(Insights(parts).themes()),
        story=tuple(Insights(parts).story()),
        facts_held=len(parts.facts.valid_at(now)),
        portrait_tokens=tokens(portrait(parts, now)),
        new_facts=tuple(new_facts),
        model_calls=len(steps),
        failed_calls=len(errors),
        reworded=sum(step.reworded for step in steps),
        at_limit=0 < len(steps) == calls,
        model_error=errors[-1] if errors else None,
    )
