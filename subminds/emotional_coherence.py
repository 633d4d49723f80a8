"""Follows the user's feeling across turns: holds or releases the spotlight, and sets the tone."""

from statistics import fmean
from typing import Literal

from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Record
from nca.subminds.contract import Ask, Finding, FinishedTurn, Memory

# A heavy moment keeps this much of its charge from one turn to the next.
LINGERING = 0.6
HOLDING_CHARGE = 0.4
NOTABLE_VALENCE = 0.3
TURNS_FELT = 3


class Reading(Record):
    need: Literal["comfort", "reassurance", "encouragement", "practical help", "celebration"]


async def analyse(turn: FinishedTurn, memory: Memory) -> Finding | None:
    percepts = [exchange.percept for exchange in (*turn.earlier, turn)]
    charge, peak = max(
        ((percept.charge * LINGERING**age, percept) for age, percept in enumerate(percepts[::-1])),
        key=lambda felt: felt[0],
    )
    if turn.mode == "spotlight" and charge >= HOLDING_CHARGE:
        tone = "Share their joy." if peak.valence > NOTABLE_VALENCE else "Stay gentle."
        return Finding(text=f"The user is still moved. {tone}", urgency=1, spotlight=True)
    now, *before = (percept.valence for percept in percepts[: -TURNS_FELT - 1 : -1])
    lately = fmean(before) if before else 0.0
    if now <= -NOTABLE_VALENCE:
        trend = "has been low for several turns" if lately <= -NOTABLE_VALENCE else "has dipped"
        return Finding(text=f"The user's mood {trend}. Be patient.", urgency=0.6)
    if min(before, default=0.0) <= -2 * NOTABLE_VALENCE:
        return Finding(text="The user was upset a moment ago. Follow their lead, kindly.")
    if now >= 2 * NOTABLE_VALENCE and turn.percept.kind != "pleasantry":
        return Finding(text="The user is in good spirits. Match their tone.", urgency=0.3)
    return None


async def deepen(
    turn: FinishedTurn, memory: Memory, found: Finding | None, ask: Ask
) -> Finding | None:
    if found is None:
        return None
    recent = (*turn.earlier, turn)[-TURNS_FELT:]
    messages = "\n".join(quoted(exchange.message.text, 200) for exchange in recent)
    reading = await ask("emotional_coherence", Reading, messages=messages)
    return found.model_copy(update={"text": f"{found.text} They most need {reading.need}."})
