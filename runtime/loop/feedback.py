"""A user's verdict on a stored reply: given outright, or implied by their next message."""

from nca.memory_store.agent.records import OpenedTurn, Reward
from nca.memory_store.errors import ConflictError
from nca.memory_store.memory import Memory
from nca.memory_store.records import Record
from nca.runtime.executive.regulation import calibration
from nca.runtime.executive.regulation.feedback import choices_behind, implied_verdict
from nca.runtime.executive.regulation.planning import Plan
from nca.runtime.loop.records import TurnDetails
from nca.subminds.contract import Percept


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
    """For the turn before, if that answered a question and this message passes judgment on it."""
    good, previous = implied_verdict(opened.message.text, percept), opened.previous
    if good is None or previous is None:
        return None
    details = TurnDetails.stored(previous.inspection)
    if details.plan and details.perception and details.perception.driving_question:
        return _reward(previous.message, details, details.plan, good)
    return None


def _reward(message: str, details: TurnDetails, plan: Plan, good: bool) -> Reward:
    choices = choices_behind(plan, details.perception)
    return Reward(
        about=message, good=good, domain=plan.domain, choices=choices, owner=details.owner
    )
