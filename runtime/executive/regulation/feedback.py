"""Turns a verdict on a reply into outcomes for the choices behind it."""

import re
from typing import TYPE_CHECKING

from nca.memory_store.errors import ConflictError
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.turns import Turns
from nca.memory_store.workspace import outcomes
from nca.memory_store.workspace.items import Attempt
from nca.runtime.executive.regulation import calibration
from nca.runtime.loop.records import TurnDetails
from nca.subminds.contract import Percept

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

_THANKS = re.compile(r"\b(?:thanks?|cheers|perfect|great)\b", re.IGNORECASE)


class Feedback(Record):
    """`prediction_error` is the reward, 1 or 0, less the confidence that the turn had."""

    domain: str
    prediction_error: float
    confidence: float


def give_feedback(parts: "Parts", id: str, conversation: str | None, *, good: bool) -> Feedback:
    with parts.db.write():
        turn = Turns(parts).find(id, conversation)
        workings = TurnDetails.stored(turn.inspection)
        if turn.message is None or turn.reply is None or workings.plan is None:
            raise ConflictError(f"The turn {id!r} has no reply to give feedback on.")
        _reward(parts, turn.message, workings, good)
        Turns(parts).set_inspection(turn.key, workings.model_copy(update={"good": good}))
        domain = workings.plan.domain
        now = calibration.confidence(parts.workspace.outcomes.expectations()["model", domain])
    error = round(good - workings.plan.confidence, 2)
    return Feedback(domain=domain, prediction_error=error, confidence=now)


def infer_feedback(parts: "Parts", turn: TurnRow, percept: Percept) -> None:
    """A correction or a thank-you is a verdict on the answer before it, unless that has one."""
    is_thanks = percept.kind == "pleasantry" and turn.message and _THANKS.search(turn.message.text)
    if not (is_thanks or percept.kind == "correction"):
        return
    before = Turns(parts).get(turn.parent)
    if before is None or before.message is None or before.reply is None:
        return
    workings = TurnDetails.stored(before.inspection)
    is_judged = parts.workspace.outcomes.is_judged(before.message.id)
    if workings.perception and workings.perception.driving_question and not is_judged:
        _reward(parts, before.message, workings, bool(is_thanks))


def _reward(parts: "Parts", message: LoggedMessage, workings: TurnDetails, good: bool) -> None:
    if (plan := workings.plan) is None:
        return
    choices: dict[outcomes.Facet, str] = {"model": plan.model}
    if workings.perception and workings.perception.driving_question:
        choices["recall"] = plan.recall
    shared = {"about": message.id, "domain": plan.domain, "reward": good, "at": parts.clock()}
    parts.workspace.outcomes.record(
        (
            outcomes.Outcome.model_validate(shared | {"facet": f, "choice": c})
            for f, c in choices.items()
        ),
    )
    if attempt := parts.workspace.items.get(Attempt, workings.owner or ""):
        parts.workspace.items.put(attempt.model_copy(update={"succeeded": good}))
