"""Reading and sleep as background work, one model call at a time."""

from collections.abc import Awaitable, Callable

import structlog

from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.knowledge.calls import (
    Call,
    GetProfile,
    ModelProfile,
    Outcome,
    default_profile,
)
from nca.memory_store.knowledge.sleep.run import make_call
from nca.memory_store.memory import Memory
from nca.runtime.models.chat import ModelCard
from nca.runtime.settings import Settings

logger = structlog.get_logger()


def profile_of(settings: Settings, card: Callable[[], Awaitable[ModelCard]]) -> GetProfile:
    """Of the light model."""
    light, mode = settings.light or settings.reasoner, settings.memory.reading.mode

    async def profile() -> ModelProfile:
        selects = light.is_embedded if mode == "auto" else mode == "select"
        # What a selection shows fits any window, and asking for the card would start the model.
        return ModelProfile(selects=True) if selects else ModelProfile(window=(await card()).window)

    return profile


async def read_a_little(memory: Memory, ask: Ask, profile: GetProfile = default_profile) -> bool:
    """False when there is nothing to do now."""
    if not await memory.background.may_read():
        return False
    if call := await memory.background.next_reading(await profile()):
        await memory.background.count_reading(await _make(memory, ask, call))
    return True


async def sleep_a_little(memory: Memory, ask: Ask, profile: GetProfile = default_profile) -> bool:
    """False when there is nothing to do now."""
    if await memory.background.consolidate_if_due():
        return True
    if not await memory.background.may_reflect():
        return False
    if call := await memory.background.next_sleep_call(await profile()):
        await memory.background.count_sleep_call(await _make(memory, ask, call))
    return call is not None


async def _make(memory: Memory, ask: Ask, call: Call) -> Outcome:
    outcome = await make_call(memory.sleeping, ask, call)
    if outcome.error:
        logger.warning("background_call_failed", prompt=call.prompt, reason=outcome.error)
    return outcome
