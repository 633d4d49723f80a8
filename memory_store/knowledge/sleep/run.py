"""A whole sleep, from start to end, for whoever asks for one: reading first, then reflection."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from nca.memory_store.errors import NcaError, PreemptedError
from nca.memory_store.jobs import Ask, Memory
from nca.memory_store.knowledge import allowance
from nca.memory_store.knowledge.calls import Call, ModelProfile
from nca.memory_store.knowledge.insights import Insight
from nca.memory_store.knowledge.portrait.selection import portrait
from nca.memory_store.knowledge.reading import backlog
from nca.memory_store.knowledge.reading.backlog import Estimate
from nca.memory_store.knowledge.sleep import cycle
from nca.memory_store.knowledge.sleep.steps import Profile, Step, capable, make, next_of_sleep
from nca.memory_store.records import Record
from nca.memory_store.settings import Depth
from nca.memory_store.text.sizes import tokens

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

AFTER_A_TURN_SECONDS = 1.0
# After this many calls in a row have given nothing, the model is left alone until the next sleep.
MOST_FAILURES = 3
# One for themes and one for the story, which a long backlog must not use up.
REFLECTION_CALLS = 2
# Background work keeps off for so long after each call, so that nothing is read twice.
KEPT_OFF = timedelta(minutes=5)

# Told how many model calls have been made, and about how many there will be.
Progress = Callable[[int, int], object]


class SleepReport(Record):
    """`themes`, `story`, `facts_held` and `unread` are the memory's; the rest this sleep's."""

    depth: Depth
    themes: tuple[Insight, ...]
    story: tuple[Insight, ...]
    facts_held: int
    portrait_tokens: int
    new_facts: tuple[str, ...]
    messages_read: int
    unread: int
    model_calls: int
    failed_calls: int
    # Themes and passages of the story that the model wrote.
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
    everything: bool = False,
    profile: Profile = capable,
    announce: Callable[[Estimate], object] = lambda _: None,
    progress: Progress = lambda *_: None,
) -> SleepReport:
    """With no `ask`, or one that fails, the rules' facts, themes and story stand.

    `depth` is by default the deepest that is due, and `calls` that depth's limit, which
    `everything` lifts. A call that gives way to a turn is made again after it.
    """
    depth = depth or await memory.run(cycle.overdue, now) or "light"
    await memory.run(cycle.consolidate, depth, now)
    if calls is None and not everything:
        calls = await memory.run(_calls, depth)
    run = _Run(memory, now, calls, progress)
    if ask and calls != 0 and await memory.run(_has_messages):
        try:
            model = await profile()
        except NcaError as error:
            run.steps.append(Step(error=str(error)))
        else:
            announce(cost := await memory.run(_cost, model))
            try:
                await run.with_model(ask, model, cost.calls)
            finally:
                await memory.run(_keep_background_off, timedelta())
    return await memory.run(_wake, depth, now, run.steps, calls, bool(ask))


class _Run:
    def __init__(
        self, memory: Memory, now: datetime, limit: int | None, progress: Progress
    ) -> None:
        self.steps: list[Step] = []
        self._memory = memory
        self._now = now
        self._limit = float("inf") if limit is None else limit
        self._progress = progress

    async def with_model(self, ask: Ask, model: ModelProfile, readings: int) -> None:
        reflections = 0 if model.selects else REFLECTION_CALLS
        for_reading = self._limit - (reflections if self._limit > 2 * reflections else 0)
        # In the order said, each stretch is read knowing what came before it.
        newest_first = readings > for_reading
        expected = int(min(self._limit, readings + reflections))
        while len(self.steps) < self._limit and not self._is_stuck():
            call = None
            if len(self.steps) < for_reading:
                call = await self._memory.run(_next_reading, model, newest_first)
            if not (call := call or await self._memory.run(next_of_sleep, model, self._now)):
                return
            self._progress(len(self.steps), max(expected, len(self.steps) + 1))
            await self._memory.run(_keep_background_off, KEPT_OFF)
            try:
                self.steps.append(await make(self._memory, ask, call))
            except PreemptedError:
                await asyncio.sleep(AFTER_A_TURN_SECONDS)

    def _is_stuck(self) -> bool:
        return sum(bool(step.error) for step in self.steps[-MOST_FAILURES:]) == MOST_FAILURES


def _calls(parts: "Parts", depth: Depth) -> int:
    return parts.settings.sleep.cycle(depth).model_calls


def _has_messages(parts: "Parts") -> bool:
    return bool(parts.log.count())


def _cost(parts: "Parts", model: ModelProfile) -> Estimate:
    if not model.selects:
        parts.stretches.outgrow_selections()
    return backlog.estimate(parts, model)


def _next_reading(parts: "Parts", model: ModelProfile, newest_first: bool) -> Call | None:
    while owed := parts.stretches.owed(newest_first=newest_first, limit=backlog.LOOKED_AT):
        if call := backlog.next_reading(parts, model, owed):
            return call
    return None


def _keep_background_off(parts: "Parts", span: timedelta) -> None:
    allowance.pause(parts, parts.clock() + span)


def _wake(
    parts: "Parts", depth: Depth, now: datetime, steps: list[Step], calls: int | None, asked: bool
) -> SleepReport:
    if any(step.messages_read for step in steps):
        cycle.rebuild(parts, now, parts.settings.sleep.cycle(depth).reach)
    while parts.facts.vectors.catch_up():
        pass
    held = [fact.text for fact in parts.facts.valid_at(now)]
    stated = {fact for step in steps for fact in step.facts}
    errors = [step.error for step in steps if step.error]
    unread = parts.work.count("read")
    return SleepReport(
        depth=depth,
        themes=tuple(parts.knowledge.insights.themes()),
        story=tuple(parts.knowledge.insights.story()),
        facts_held=len(held),
        portrait_tokens=tokens(portrait(parts, now)),
        new_facts=tuple(text for text in dict.fromkeys(held) if text in stated),
        messages_read=sum(step.messages_read for step in steps),
        unread=unread,
        model_calls=len(steps),
        failed_calls=len(errors),
        reworded=sum(step.insights for step in steps),
        at_limit=asked and (0 < len(steps) == calls or bool(unread and not errors and calls)),
        model_error=errors[-1] if errors else None,
    )
