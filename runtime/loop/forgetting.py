"""A request to forget, and its confirmation. No model speaks, so none can claim what is not so."""

import json
import re

from nca.configs import wording
from nca.memory_store.agent.records import TurnOutcome
from nca.memory_store.clock import Clock
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.text.asking import is_yes
from nca.memory_store.text.excerpts import clipped, one_line
from nca.memory_store.workspace.items import Call, Halt
from nca.runtime.executive.tools.action_gate import HIGHEST
from nca.runtime.executive.tools.records import CallReport
from nca.runtime.loop.records import Turn, TurnDetails
from nca.runtime.loop.running_turn import Outcome, RunningTurn

OWNER = "forgetting"
MOST_SHOWN = 50
SHOWN_CHARACTERS = 200

_TOLD = r"(?:I(?:['’]ve| have)?(?: just| ever)? (?:told you|said|mentioned|wrote|shared))"
_KNOWN = rf"(?:{_TOLD}|you (?:know|remember|have stored))"
_ALL = r"(?:what(?:ever)?|everything|anything|all)(?: that)?"
# The whole message and one clause: "Forget what I said about tabs, use spaces" asks for no erasure.
_REQUEST = re.compile(
    r"(?:(?:please|ok(?:ay)?|actually|now|(?:can|could|would|will) you|I want you to"
    r"|I['’]d like you to),? ){0,3}"
    rf"(?:(?:forget|erase|delete) {_ALL} {_KNOWN} about|forget {_ALL} about"
    rf"|forget (?:that )?{_TOLD}(?: about| that)?|forget that(?= (?:I|my|we|our)\b))"
    r" (?P<subject>(?:[^,;!?]){1,100}?)(?:,? please)?[.!?]*",
    re.IGNORECASE,
)


def subject_in(text: str) -> str | None:
    """What the message asks to have forgotten, if that is all it asks."""
    request = _REQUEST.fullmatch(" ".join(text.split()))
    return request["subject"] if request else None


def is_asked_for(turn: RunningTurn) -> bool:
    """Whether the message asks to have something forgotten, or answers our question about that."""
    resumed, text = turn.opened.resumption, turn.opened.message.text
    if turn.request.private:
        return False
    if resumed and resumed.halt.owner == OWNER and (resumed.released or resumed.refused):
        return True
    was_asked = turn.opened.previous_text.endswith(_say("ask_to_confirm"))
    return bool(subject_in(text) or (was_asked and is_yes(text)))


async def answer(turn: RunningTurn, clock: Clock) -> Turn:
    resumed = turn.opened.resumption
    if resumed and resumed.released and resumed.halt.owner == OWNER:
        return await turn.commit(await _erase(turn, resumed.halt))
    if subject := subject_in(turn.opened.message.text):
        return await turn.commit(await _preview(turn, subject, clock))
    return await turn.commit(_saying(turn, _say("kept" if resumed and resumed.refused else "late")))


async def _preview(turn: RunningTurn, subject: str, clock: Clock) -> Outcome:
    request = turn.opened.message
    try:
        found = [one for one in await turn.memory.about(subject) if one.id != request.id]
    except InvalidInputError:
        return _saying(turn, _say("no_subject"))
    if not found:
        return _saying(turn, _say("nothing_found"))
    ids = tuple(one.id for one in found)
    call = Call(tool="forget", arguments=json.dumps({"ids": ids}))
    reasons = (_say("reason"),)
    lines = [f"- {one_line(clipped(one.text, SHOWN_CHARACTERS))}" for one in found[:MOST_SHOWN]]
    lines += [_say("more", count=len(found) - MOST_SHOWN)] if len(found) > MOST_SHOWN else []
    speech = "\n\n".join([_say("would_go"), "\n".join(lines), _say("ask_to_confirm")])
    halt = Halt(
        id=request.conversation,
        conversation=request.conversation,
        message=request.id,
        owner=OWNER,
        calls=(call,),
        conflict=HIGHEST,
        reasons=reasons,
        at=clock(),
        raised_by=request.id,
    )
    report = CallReport(**dict(call), conflict=HIGHEST, reasons=reasons, halted=True)
    return Outcome(
        TurnDetails(calls=(report,), history_from=turn.opened.history_from),
        TurnOutcome(at=request.at, speech=speech, sources=ids, halt=halt),
    )


async def _erase(turn: RunningTurn, halt: Halt) -> Outcome:
    """The request goes too, since it names the subject, and its answer quotes the rest."""
    ids = json.loads(halt.calls[0].arguments)["ids"]
    erased = await turn.memory.turns.still_stored([*ids, halt.message or ""])
    await turn.memory.forget(*erased)
    return _saying(turn, _say("done", count=len(set(erased) & set(ids))))


def _saying(turn: RunningTurn, speech: str) -> Outcome:
    details = TurnDetails(history_from=turn.opened.history_from)
    return Outcome(details, TurnOutcome(at=turn.opened.message.at, speech=speech))


def _say(name: str, **values: object) -> str:
    return wording("forgetting", name, **values)
