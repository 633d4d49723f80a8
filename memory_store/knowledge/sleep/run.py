"""A whole sleep, for whoever asks for one: the model's calls, between the store's steps."""

import asyncio
from collections.abc import Callable
from datetime import datetime

import structlog

from nca.memory_store.errors import NcaError, PreemptedError
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.knowledge.calls import (
    Call,
    GetProfile,
    ModelProfile,
    Outcome,
    default_profile,
)
from nca.memory_store.knowledge.reading.backlog import Estimate
from nca.memory_store.knowledge.sleep.steps import Sleeping, SleepReport
from nca.memory_store.operations import Awaited
from nca.memory_store.settings import Depth

AFTER_A_TURN_SECONDS = 1.0
# After this many calls in a row have given nothing, the model is left alone until the next sleep.
MOST_FAILURES = 3
# One for themes and one for the story, which a long backlog must not use up.
REFLECTION_CALLS = 2

# Told how many model calls have been made, and about how many there will be.
Progress = Callable[[int, int], object]

logger = structlog.get_logger()


class AwaitedSleeping(Sleeping, Awaited):
    """What `memory.sleeping` is to a type checker."""


async def sleep(
    memory: AwaitedSleeping,
    ask: Ask | None,
    now: datetime,
    *,
    depth: Depth | None = None,
    calls: int | None = None,
    everything: bool = False,
    profile: GetProfile = default_profile,
    announce: Callable[[Estimate], object] = lambda _: None,
    progress: Progress = lambda *_: None,
) -> SleepReport:
    """With no `ask`, or one that fails, the rules' facts, themes and story stand.

    `depth` is by default the deepest that is due, and `calls` that depth's limit, which
    `everything` lifts. A call that gives way to a turn is made again after it.
    """
    begun = await memory.begin(depth, now)
    if calls is None and not everything:
        calls = begun.calls
    outcomes: list[Outcome] = []
    if ask and calls != 0 and begun.has_messages:
        try:
            model = await profile()
        except NcaError as error:
            outcomes = [Outcome(error=str(error))]
        else:
            announce(cost := await memory.begin_reading(model))
            try:
                outcomes = await _make_calls(memory, ask, model, now, calls, cost.calls, progress)
            finally:
                await memory.resume_background()
    return await memory.finish(begun.depth, now, outcomes, calls if ask else None)


async def make_call(memory: AwaitedSleeping, ask: Ask, call: Call) -> Outcome:
    try:
        answer = await ask(call.prompt, call.shape, call.tokens, **call.values)
    except PreemptedError:
        raise
    except NcaError as error:
        logger.info("call_failed", prompt=call.prompt, error=type(error).__name__)
        await memory.put_off(call)
        return Outcome(error=str(error))
    return await memory.record(call, answer)


async def _make_calls(
    memory: AwaitedSleeping,
    ask: Ask,
    model: ModelProfile,
    now: datetime,
    calls: int | None,
    readings: int,
    progress: Progress,
) -> list[Outcome]:
    limit = float("inf") if calls is None else calls
    reflections = 0 if model.selects else REFLECTION_CALLS
    for_reading = limit - (reflections if limit > 2 * reflections else 0)
    # In the order said, each stretch is read knowing what came before it.
    newest_first = readings > for_reading
    expected = int(min(limit, readings + reflections))
    outcomes: list[Outcome] = []
    while (made := len(outcomes)) < limit and not _keeps_failing(outcomes):
        call = await memory.next_call(
            model, now, may_read=made < for_reading, newest_first=newest_first
        )
        if call is None:
            break
        progress(made, max(expected, made + 1))
        try:
            outcomes.append(await make_call(memory, ask, call))
        except PreemptedError:
            await asyncio.sleep(AFTER_A_TURN_SECONDS)
    return outcomes


def _keeps_failing(outcomes: list[Outcome]) -> bool:
    return sum(bool(outcome.error) for outcome in outcomes[-MOST_FAILURES:]) == MOST_FAILURES
