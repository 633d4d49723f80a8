"""Halted calls wait for the user's next message. Nothing else can release them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from nca.configs import wording
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.text.excerpts import clipped, one_line
from nca.memory_store.workspace.items import Attempt, Call, FailedCall, Halt

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# More than a model writes, since the user must see all that they confirm.
SHOWN_CHARACTERS = 100_000

# The whole message, so that a pasted text with a "yes" in it confirms nothing.
_YES = re.compile(
    r"(?:(?:ok(?:ay)?|please)[\s,.!]+)?"
    r"(?:(?:yes|y|yep|(?:I )?confirm(?:ed)?|go ahead|do it|run it|proceed)\b[\s,.!]*){1,3}"
    r"(?:please[.!]*)?",
    re.IGNORECASE,
)
_NO = re.compile(
    r"\W*(?:no|n|nope|cancel|stop|abort|don['’]?t|do not)\b(?!\s+(?:problem|worr))", re.IGNORECASE
)


class Resumption(Record):
    """The work that a halt interrupted, and the calls of it that the user has released."""

    halt: Halt
    released: tuple[Call, ...] = ()
    refused: bool = False


class Timing(Record):
    """When a message reached us, and how long a halted call waits for one."""

    arrived: datetime
    patience: timedelta


def is_yes(text: str) -> bool:
    return bool(_YES.fullmatch(text.strip()))


def answer_halt(parts: "Parts", message: LoggedMessage, timing: Timing) -> Resumption | None:
    """Call in the transaction that opens the message's turn. Any other answer ends the halt."""
    if (halt := parts.workspace.items.get(Halt, message.conversation)) is None:
        return None
    is_fresh = parts.clock() - halt.at <= timing.patience
    if message.id == halt.confirmed_by:
        return Resumption(halt=halt, released=halt.calls if is_fresh else ())
    is_open = halt.confirmed_by is None and _follows(parts, message, halt, timing.arrived)
    if is_open and is_yes(message.text) and is_fresh:
        parts.workspace.items.put(halt.model_copy(update={"confirmed_by": message.id}))
        return Resumption(halt=halt, released=halt.calls)
    parts.workspace.items.drop(Halt, halt.id)
    if is_open and _NO.match(message.text):
        learn_refusal(parts, halt)
        return Resumption(halt=halt, refused=True)
    return Resumption(halt=halt) if message.id == halt.raised_by else None


def _follows(parts: "Parts", message: LoggedMessage, halt: Halt, arrived: datetime) -> bool:
    """A "yes" that was waiting in the queue, or an old one sent again, was to something else."""
    raised_by = parts.log.by_id([halt.raised_by or ""])
    return arrived >= halt.at and all(message.seq > earlier.seq for earlier in raised_by)


def learn_refusal(parts: "Parts", halt: Halt) -> None:
    attempt = Attempt(
        id=f"{halt.owner} refused at {halt.after}",
        conversation=halt.conversation,
        message=halt.message,
        tools=(),
        succeeded=False,
        mishaps=tuple(FailedCall(call=call, state="refused") for call in halt.calls),
    )
    parts.workspace.items.put(attempt)


def shown(calls: Sequence[Call], characters: int = SHOWN_CHARACTERS) -> str:
    return "; ".join(one_line(f"{c.tool} {clipped(c.arguments, characters)}") for c in calls)


def stopped(calls: Sequence[Call], reasons: Sequence[str], conflict: int) -> str:
    listed = shown(calls).replace("`", "'")
    return wording("tools", "halted", calls=listed, reasons="; ".join(reasons), conflict=conflict)


def explained(halt: Halt) -> str:
    return stopped(halt.calls, halt.reasons, halt.conflict)
