"""One short model call of a sleep. It commits only if its sources are unchanged."""

from datetime import datetime
from typing import Annotated

import structlog
from pydantic import Field

from nca.memory_store.errors import NcaError
from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Record
from nca.memory_store.sleep import tasks
from nca.memory_store.sleep.tasks import Reading, Wording
from nca.runtime.models.chat import PreemptedError
from nca.subminds.contract import Ask, Memory

# Of a sleep's calls, the share that goes first to themes and the story. Calls of one kind come
# together, so that they share a prefix.
WORDING_SHARE = 1 / 3
# After this many failures in a row, the model is left alone until the next sleep.
MOST_FAILURES = 3

logger = structlog.get_logger()


class Facts(Record):
    facts: list[Annotated[str, Field(max_length=160)]] = Field(max_length=tasks.MOST_CLAUSES)


class Sentence(Record):
    sentence: str = Field(max_length=220)


class Step(Record):
    """What one call gave: facts, a better wording, nothing that held up, or an error."""

    facts: tuple[str, ...] = ()
    reworded: bool = False
    error: str | None = None


async def model_step(memory: Memory, ask: Ask, now: datetime, spent: float) -> Step | None:
    """None when nothing is left to ask. `spent` is the share of the sleep's calls that is gone."""
    if (task := await _next_task(memory, now, spent)) is None:
        return None
    try:
        if isinstance(task, Reading):
            clauses = quoted(". ".join(task.clauses))
            said = (await ask("facts", Facts, clauses=clauses)).facts
        else:
            gists = " ".join(map(quoted, task.gists))
            said = [(await ask(task.insight.kind, Sentence, gists=gists)).sentence]
    except PreemptedError:
        raise
    except NcaError as error:
        logger.info("sleep_call_failed", error=type(error).__name__)
        await memory.run(tasks.put_off, task)
        return Step(error=str(error))
    if isinstance(task, Reading):
        return Step(facts=tuple(await memory.run(tasks.record_facts, task, said)))
    return Step(reworded=await memory.run(tasks.record_wording, task, said[0]))


async def _next_task(memory: Memory, now: datetime, spent: float) -> Reading | Wording | None:
    if spent < WORDING_SHARE:
        return await memory.run(tasks.next_wording) or await memory.run(tasks.next_reading, now)
    return await memory.run(tasks.next_reading, now) or await memory.run(tasks.next_wording)
