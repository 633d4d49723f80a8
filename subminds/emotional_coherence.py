"""Follows the user's feeling across turns: holds the spotlight, and notices a slow slide."""

from collections.abc import Sequence
from heapq import nlargest
from itertools import groupby
from statistics import fmean

from nca.memory_store.agent.sentences import Remark, Sentence
from nca.memory_store.clock import DAY
from nca.subminds.contract import Finding, FinishedTurn, Lead, MemoryView
from nca.subminds.remarks import day, ids

HUNCH = (
    "The user's own mood has been low or sinking over several messages. Passing irritation, "
    "ordinary tiredness, fiction and other people's feelings do not count."
)
ADVICE = "Whatever they ask next, acknowledge it gently first, with no diagnosis or list of fixes."

# A heavy moment keeps this much of its charge from one turn to the next.
LINGERING = 0.6
HOLDING_CHARGE = 0.4
JOYFUL_VALENCE = 0.3

LOW = 0.2
LIKELY = 0.5
# The probabilities of a low mood, summed over messages, that raise a lead and that settle it.
SLIDING = 0.8
PLAINLY_SLIDING = 1.1
MESSAGES_WEIGHED = 3
BRIEF_SENTENCES = 2
LOOK_BACK = 21 * DAY
QUIET_FOR = 3 * DAY
REMARKS_SHOWN = 6


async def analyse(turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    held, slide = _still_moved(turn), await _slide(turn, memory)
    if not held:
        return slide
    if slide:
        # The heavy moment bears it out. No model is asked: its "no" would release the spotlight.
        held = slide.finding.model_copy(update={"urgency": held.urgency})
    return Lead(finding=held.model_copy(update={"spotlight": True}), sure=True)


def _still_moved(turn: FinishedTurn) -> Finding | None:
    percepts = [exchange.percept for exchange in (*turn.earlier, turn)]
    charge, peak = max(
        ((percept.charge * LINGERING**age, percept) for age, percept in enumerate(percepts[::-1])),
        key=lambda felt: felt[0],
    )
    if turn.mode != "spotlight" or charge < HOLDING_CHARGE:
        return None
    # It names no feeling: a model repeats that to a user who has moved on.
    tone = "Share their joy." if peak.valence > JOYFUL_VALENCE else "Stay gentle."
    return Finding(text=f"However calm they now sound, the user is still moved. {tone}", urgency=1)


async def _slide(turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    """No one of these messages need be heavy. It is their number that tells."""
    now = turn.message.at
    if (low := _lowness(await memory.read(turn.message.text))) < LOW:
        return None
    messages = [list(group) for _, group in groupby(await memory.lately(now - LOOK_BACK), _message)]
    lows = [sentences for sentences in messages if _lowness(sentences) >= LOW]
    earlier = [max(sentences, key=lambda one: one.traits.low) for sentences in lows]
    # Faint readings add up in any long talk, so only the plainest count.
    plainest = nlargest(MESSAGES_WEIGHED, [low, *map(_lowness, lows)])
    if not earlier or (weight := sum(plainest)) < SLIDING or plainest[0] < LIKELY:
        return None
    cues = await memory.raised(now - QUIET_FOR)
    if any(cue.about for cue in cues):
        return None
    finding = Finding(
        text=f"The user has sounded low in {len(earlier) + 1} messages {_since(earlier[0], turn)}. "
        "Whatever they ask next, acknowledge that gently first, with no diagnosis.",
        urgency=0.85,
        sources=(*ids(earlier), turn.message.id),
        about=ids(earlier),
    )
    shown = tuple(earlier[-REMARKS_SHOWN:])
    return Lead(finding=finding, sure=weight >= PLAINLY_SLIDING, evidence=shown)


def _message(remark: Remark) -> str:
    return remark.id


def _lowness(sentences: Sequence[Sentence]) -> float:
    """Among many sentences one will sound low by chance, so their mean counts too."""
    lows = [sentence.traits.low for sentence in sentences] or [0.0]
    return max(lows) if len(lows) <= BRIEF_SENTENCES else (max(lows) + fmean(lows)) / 2


def _since(first: Remark, turn: FinishedTurn) -> str:
    return "today" if first.at.date() == turn.message.at.date() else f"since {day(first.at)}"
