"""A request to forget, and its confirmation. No model speaks, so none can claim what is not so."""

import json
import re
from typing import TYPE_CHECKING, Literal

from nca.configs import wording
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.forgetting import erasure, subjects
from nca.memory_store.jobs import Memory
from nca.memory_store.records import LoggedMessage
from nca.memory_store.text.excerpts import clipped, one_line
from nca.memory_store.workspace.items import Call, Halt
from nca.runtime.cluster.bus.streams import Bus
from nca.runtime.executive.tools.action_gate import HIGHEST
from nca.runtime.executive.tools.confirmation import is_yes
from nca.runtime.executive.tools.records import CallReport
from nca.runtime.loop.ledger import Opened, Outcome
from nca.runtime.loop.records import TurnDetails

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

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


def is_about_forgetting(opened: Opened) -> bool:
    resumed, text = opened.resumption, opened.message.text
    if resumed and resumed.halt.owner == OWNER and (resumed.released or resumed.refused):
        return True
    was_asked = opened.history and opened.history[-1].text.endswith(_say("ask_to_confirm"))
    return bool(subject_in(text) or (was_asked and is_yes(text)))


class ForgettingTurn:
    def __init__(self, opened: Opened, user: str, memory: Memory, bus: Bus) -> None:
        self._opened = opened
        self._user = user
        self._memory = memory
        self._bus = bus
        self._outcome = Outcome(state="done", at=opened.message.at, workings=TurnDetails())

    async def answer(self) -> None:
        message, resumed = self._opened.message, self._opened.resumption
        if resumed and resumed.released and resumed.halt.owner == OWNER:
            try:
                self._outcome = await self._memory.run(_erase, message, resumed.halt)
            finally:
                await self._bus.purge(self._user)
        elif subject := subject_in(message.text):
            self._outcome = await self._memory.run(_preview, message, subject)
        else:
            self._outcome = _said(message, _say("kept" if resumed and resumed.refused else "late"))

    def outcome(self, state: Literal["done", "failed"]) -> Outcome:
        start = {"history_from": self._opened.history_from}
        workings = self._outcome.workings.model_copy(update=start)
        return self._outcome.model_copy(update={"state": state, "workings": workings})


def _preview(parts: "Parts", request: LoggedMessage, subject: str) -> Outcome:
    try:
        found = [one for one in subjects.about(parts, subject) if one.id != request.id]
    except InvalidInputError:
        return _said(request, _say("no_subject"))
    if not found:
        return _said(request, _say("nothing_found"))
    ids = tuple(one.id for one in found)
    call = Call(tool="forget", arguments=json.dumps({"ids": ids}))
    reasons = (_say("reason"),)
    lines = [f"- {one_line(clipped(one.text, SHOWN_CHARACTERS))}" for one in found[:MOST_SHOWN]]
    lines += [_say("more", count=len(found) - MOST_SHOWN)] if len(found) > MOST_SHOWN else []
    return Outcome(
        state="done",
        at=request.at,
        speech="\n\n".join([_say("would_go"), "\n".join(lines), _say("ask_to_confirm")]),
        sources=ids,
        workings=TurnDetails(
            calls=(CallReport(**dict(call), conflict=HIGHEST, reasons=reasons, halted=True),)
        ),
        halt=Halt(
            id=request.conversation,
            conversation=request.conversation,
            message=request.id,
            owner=OWNER,
            calls=(call,),
            conflict=HIGHEST,
            reasons=reasons,
            at=parts.clock(),
            raised_by=request.id,
        ),
    )


def _erase(parts: "Parts", confirmation: LoggedMessage, halt: Halt) -> Outcome:
    """The request goes too, since it names the subject, and its answer quotes the rest."""
    ids = json.loads(halt.calls[0].arguments)["ids"]
    left = [message.id for message in parts.log.by_id([*ids, halt.message or ""])]
    erasure.forget(parts, left)
    return _said(confirmation, _say("done", count=len(set(left) & set(ids))))


def _said(message: LoggedMessage, speech: str) -> Outcome:
    return Outcome(state="done", at=message.at, speech=speech, workings=TurnDetails())


def _say(name: str, **values: object) -> str:
    return wording("forgetting", name, **values)
