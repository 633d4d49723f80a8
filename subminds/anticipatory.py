"""Looks ahead: approaching dates, open loops and the likely next need. One suggestion at most."""

import re

from pydantic import Field

from nca.memory_store.agenda import Plan, plans
from nca.memory_store.clock import DAY
from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Record
from nca.subminds.contract import Ask, Finding, FinishedTurn, Memory
from nca.subminds.reading import QUOTE_CHARACTERS, assertions, stems

LOOK_AHEAD = 14 * DAY
LOOK_BACK = 3 * DAY
URGENCY = 0.45
FEWEST_WORDS = 3

_INTENTION = re.compile(
    r"\b(?:(?:I|we)(?: still| really| also)? (?:need|have|want|plan|intend|ought) to|(?:I|we) must"
    r"|(?:I|we) should|(?:I|we)(?:['’]m| am|['’]re| are) (?:planning|going to|about to|preparing)"
    r"|remind me to|(?:I|we) (?:still )?haven['’]t)\b",
    re.IGNORECASE,
)


class Foresight(Record):
    need: str = Field(max_length=80)


async def analyse(turn: FinishedTurn, memory: Memory) -> Finding | None:
    now = turn.message.at
    nearby = await memory.run(plans, now - LOOK_BACK, now + LOOK_AHEAD, now)
    if plan := next((plan for plan in nearby if _worth_raising(plan, turn)), None):
        said = quoted(_sentence_with(plan), QUOTE_CHARACTERS)
        day = f"{plan.start:%A} {plan.start.day} {plan.start:%B}"
        over = plan.start + DAY < now
        return Finding(
            text=f"Due last {day}: {said}. You could ask how it went."
            if over
            else f"Coming up on {day}: {said}. Offer help if it fits.",
            urgency=URGENCY,
            sources=(plan.message.id,),
        )
    if intention := next(filter(_INTENTION.search, assertions(turn.message.text)), None):
        return Finding(
            text=f"Still open: {quoted(intention, QUOTE_CHARACTERS)}. Offer help if it fits.",
            urgency=URGENCY,
            sources=(turn.message.id,),
        )
    return None


async def deepen(
    turn: FinishedTurn, memory: Memory, found: Finding | None, ask: Ask
) -> Finding | None:
    """Names what the help would be, for a plan or an intention that this turn told of."""
    if found is None or turn.message.id not in found.sources:
        return None
    foresight = await ask("anticipatory", Foresight, message=quoted(turn.message.text, 300))
    if not foresight.need.strip():
        return None
    return found.model_copy(update={"text": f"{found.text} Likely need: {quoted(foresight.need)}."})


def _worth_raising(plan: Plan, turn: FinishedTurn) -> bool:
    """Once as a conversation opens, and whenever the talk touches on it. Otherwise it nags."""
    about = stems(_sentence_with(plan)) - stems(plan.phrase)
    return turn.number == 1 or bool(about & stems(turn.message.text))


def _sentence_with(plan: Plan) -> str:
    told = plan.message.text
    sentence = next((sentence for sentence in assertions(told) if plan.phrase in sentence), told)
    # "I must answer by Friday" means nothing without the rest of its message.
    return sentence if len(stems(sentence) - stems(plan.phrase)) >= FEWEST_WORDS else told
