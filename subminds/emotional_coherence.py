"""Follows the user's feeling across turns: holds or releases the spotlight, and sets the tone."""

from typing import Literal

from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Record
from nca.subminds.contract import Ask, Finding, FinishedTurn, Memory, Percept

# A heavy moment keeps this much of its charge from one turn to the next.
LINGERING = 0.6
HOLDING_CHARGE = 0.4
NOTABLE_VALENCE = 0.3
STRONG_VALENCE = 0.6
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
    # These name no feeling: a model repeats it to a user who has long since moved on.
    recent = percepts[-TURNS_FELT:]
    if (
        any(_is_upset(percept) for percept in recent[:-1])
        and _mood(turn.percept) > -NOTABLE_VALENCE
    ):
        return Finding(text="Follow the user's lead, kindly.")
    if len(recent) == TURNS_FELT and all(_mood(p) <= -NOTABLE_VALENCE for p in recent):
        return Finding(text="The last few messages have all been low. Be patient.", urgency=0.6)
    if _mood(turn.percept) <= -STRONG_VALENCE:
        return Finding(text="Keep your tone calm and patient.", urgency=0.6)
    if _mood(turn.percept) >= STRONG_VALENCE:
        return Finding(text="Keep your tone light.", urgency=0.3)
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


def _mood(percept: Percept) -> float:
    """The feeling in a question or a thank-you is its subject's, or mere manners."""
    return percept.valence if percept.kind in ("statement", "correction") else 0.0


def _is_upset(percept: Percept) -> bool:
    return percept.charge >= HOLDING_CHARGE and percept.valence <= -NOTABLE_VALENCE
