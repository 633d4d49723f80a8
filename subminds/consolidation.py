"""Sees patterns across episodes, on a slower clock than the other subminds."""

from pydantic import Field

from nca.memory_store.language.excerpts import quoted
from nca.memory_store.language.topics import label
from nca.memory_store.records import Hit, Record
from nca.subminds.contract import Ask, Finding, FinishedTurn, Memory
from nca.subminds.reading import assertions, stems, told_about

EVERY_TURNS = 3
FEWEST_TRACES = 3
FEWEST_CONVERSATIONS = 2
TRACES_READ = 5
URGENCY = 0.4


class Pattern(Record):
    pattern: str = Field(max_length=140)


async def analyse(turn: FinishedTurn, memory: Memory) -> Finding | None:
    if turn.number % EVERY_TURNS != 1 or turn.percept.kind == "pleasantry":
        return None
    if not (traces := await _recurring(turn, memory)):
        return None
    subject = label([turn.message.text, *(trace.passage for trace in traces)])
    return Finding(
        text=f"The user keeps coming back to {quoted(subject)}, "
        f"since {min(trace.at for trace in traces):%B %Y}.",
        urgency=URGENCY,
        sources=(turn.message.id, *(trace.id for trace in traces)),
    )


async def deepen(
    turn: FinishedTurn, memory: Memory, found: Finding | None, ask: Ask
) -> Finding | None:
    """Says what the recurrence amounts to, if the answer keeps to what was said."""
    if found is None or not (traces := await _recurring(turn, memory)):
        return None
    said = [trace.passage for trace in sorted(traces, key=lambda trace: trace.at)]
    answer = await ask("pattern", Pattern, messages="\n".join(quoted(text, 160) for text in said))
    if not stems(answer.pattern) & stems(*said):
        return None
    return found.model_copy(update={"text": f"A pattern over time: {quoted(answer.pattern)}"})


async def _recurring(turn: FinishedTurn, memory: Memory) -> list[Hit]:
    """Earlier traces on this turn's subject, if with it they are enough to call a pattern."""
    message = turn.message
    traces = (await memory.run(told_about, message.text, message.at, message.id))[:TRACES_READ]
    told = [*traces, *([message] if assertions(message.text) else [])]
    conversations = {one.conversation for one in told}
    return (
        traces if len(told) >= FEWEST_TRACES and len(conversations) >= FEWEST_CONVERSATIONS else []
    )
