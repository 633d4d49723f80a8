"""Sees patterns across episodes, on a slower clock than the other subminds."""

from typing import TYPE_CHECKING

from pydantic import Field

from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Hit, Record
from nca.memory_store.sleep.insights import Insights
from nca.memory_store.sleep.records import Insight
from nca.subminds.contract import Ask, Finding, FinishedTurn, Memory
from nca.subminds.reading import assertions, stems, told_about

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

EVERY_TURNS = 3
FEWEST_TRACES = 3
FEWEST_CONVERSATIONS = 2
TRACES_READ = 5
URGENCY = 0.4
CUE_CHARACTERS = 200


class Pattern(Record):
    pattern: str = Field(max_length=140)


async def analyse(turn: FinishedTurn, memory: Memory) -> Finding | None:
    if turn.number % EVERY_TURNS != 1 or turn.percept.kind == "pleasantry":
        return None
    related = await _related(turn, memory)
    if insight := await memory.run(_bearing_on, [trace.id for trace in related]):
        lead = "A theme over time" if insight.kind == "theme" else "From the story so far"
        text = f"{lead}: {quoted(insight.text, CUE_CHARACTERS)}"
        return Finding(text=text, urgency=URGENCY, sources=insight.sources)
    if not (traces := _recurring(turn, related)):
        return None
    first = min(traces, key=lambda trace: trace.at)
    return Finding(
        text=f"The user keeps coming back to this. In {first.at:%B %Y}: "
        f"{quoted(first.passage, CUE_CHARACTERS)}",
        urgency=URGENCY,
        sources=(turn.message.id, *(trace.id for trace in traces)),
    )


async def deepen(
    turn: FinishedTurn, memory: Memory, found: Finding | None, ask: Ask
) -> Finding | None:
    """Says what the recurrence amounts to, if the answer keeps to what was said."""
    # What sleep made rests on earlier messages alone, and has had its model pass.
    if found is None or turn.message.id not in found.sources:
        return None
    if not (traces := _recurring(turn, await _related(turn, memory))):
        return None
    said = [trace.passage for trace in sorted(traces, key=lambda trace: trace.at)]
    answer = await ask("pattern", Pattern, messages="\n".join(quoted(text, 160) for text in said))
    if not stems(answer.pattern) & stems(*said):
        return None
    return found.model_copy(update={"text": f"A pattern over time: {quoted(answer.pattern)}"})


async def _related(turn: FinishedTurn, memory: Memory) -> list[Hit]:
    message = turn.message
    return (await memory.run(told_about, message.text, message.at, message.id))[:TRACES_READ]


def _bearing_on(parts: "Parts", ids: list[str]) -> Insight | None:
    """A theme that holds the best of these traces or two of them, or else the best one's story."""

    def bearing(insight: Insight) -> tuple[bool, int]:
        return insight.kind == "theme", len(set(ids).intersection(insight.sources))

    found = [
        insight
        for insight in Insights(parts).resting_on(ids)
        if insight.kind in ("theme", "story")
        and (ids[0] in insight.sources or bearing(insight) > (True, 1))
    ]
    return max(found, key=bearing, default=None)


def _recurring(turn: FinishedTurn, traces: list[Hit]) -> list[Hit]:
    """Earlier traces on this turn's subject, if with it they are enough to call a pattern."""
    message = turn.message
    told = [trace.conversation for trace in traces]
    told += [message.conversation] if assertions(message.text) else []
    conversations = set(told)
    return (
        traces if len(told) >= FEWEST_TRACES and len(conversations) >= FEWEST_CONVERSATIONS else []
    )
