"""A user's verdict on a stored reply: given outright, or implied by their next message."""

import re

from nca.memory_store.agent.records import OpenedTurn, Reward
from nca.memory_store.errors import ConflictError
from nca.memory_store.memory import Memory
from nca.memory_store.records import Record
from nca.memory_store.workspace.outcomes import Facet
from nca.runtime.executive.regulation import calibration
from nca.runtime.executive.regulation.planning import Plan
from nca.runtime.loop.records import TurnDetails
from nca.subminds.contract import Percept

_THANKS = re.compile(r"\b(?:thanks?|cheers|perfect|great)\b", re.IGNORECASE)


class Feedback(Record):
    """`prediction_error` is the reward, 1 or 0, less the confidence that the turn had."""

    domain: str
    prediction_error: float
    confidence: float


async def give_feedback(
    memory: Memory, id: str, conversation: str | None, *, good: bool
) -> Feedback:
    """A second verdict on a turn replaces the first."""
    turn = (await memory.turns.get(id, conversation, with_prompt=False)).row
    details = TurnDetails.stored(turn.inspection)
    if turn.message is None or turn.reply is None or (plan := details.plan) is None:
        raise ConflictError(f"The turn {id!r} has no reply to give feedback on.")
    expected = await memory.turns.judge(turn.key, _reward(turn.message.id, details, plan, good))
    return Feedback(
        domain=plan.domain,
        prediction_error=round(good - plan.confidence, 2),
        confidence=calibration.confidence(expected),
    )


def implied_reward(opened: OpenedTurn, percept: Percept) -> Reward | None:
    """A correction or a thank-you is a verdict on the turn before, if that answered a question."""
    is_thanks = percept.kind == "pleasantry" and bool(_THANKS.search(opened.message.text))
    if not (is_thanks or percept.kind == "correction") or opened.previous is None:
        return None
    details = TurnDetails.stored(opened.previous.inspection)
    if details.plan and _was_asked(details):
        return _reward(opened.previous.message, details, details.plan, is_thanks)
    return None


def _reward(message: str, details: TurnDetails, plan: Plan, good: bool) -> Reward:
    """How deeply to recall is a choice only where something was asked."""
    choices: dict[Facet, str] = {"model": plan.model}
    if _was_asked(details):
        choices["recall"] = plan.recall
    return Reward(
        about=message, good=good, domain=plan.domain, choices=choices, owner=details.owner
    )


def _was_asked(details: TurnDetails) -> bool:
    return bool(details.perception and details.perception.driving_question)
