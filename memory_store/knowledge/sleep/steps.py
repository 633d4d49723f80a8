"""One model call of reading or sleep, and the model that makes it."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import TYPE_CHECKING

import structlog

from nca.memory_store.errors import NcaError, PreemptedError
from nca.memory_store.jobs import Ask, Memory
from nca.memory_store.knowledge.calls import Call, ModelProfile, Outcome
from nca.memory_store.knowledge.sleep.narration import next_telling
from nca.memory_store.knowledge.sleep.reflection import next_reflection

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Asked only when there is work, since asking may start the model.
Profile = Callable[[], Awaitable[ModelProfile]]

logger = structlog.get_logger()


class Step(Outcome):
    """What one call gave, or why it failed."""

    error: str | None = None


async def capable() -> ModelProfile:
    """For a model that nothing is known of."""
    return ModelProfile()


async def make(memory: Memory, ask: Ask, call: Call) -> Step:
    try:
        answer = await ask(call.prompt, call.shape, call.tokens, **call.values)
    except PreemptedError:
        raise
    except NcaError as error:
        logger.info("call_failed", prompt=call.prompt, error=type(error).__name__)
        await memory.run(call.put_off)
        return Step(error=str(error))
    return Step(**dict(await memory.run(call.record, answer)))


def next_of_sleep(parts: "Parts", profile: ModelProfile, now: datetime) -> Call | None:
    """A model that cannot write facts cannot write themes or a story either."""
    if profile.selects:
        return None
    return next_reflection(parts, profile, now) or next_telling(parts, profile, now)
