"""The loop's reads and writes, each one call that runs beside the user's file."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Literal

from pydantic import SkipValidation

from nca.memory_store.errors import ConflictError
from nca.memory_store.knowledge.context.stored_prompts import Traced, keep_prompt, kept_prompt
from nca.memory_store.records import LoggedMessage, Mark, Message, Record
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.storage.users import note_name
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.turns import Turns
from nca.memory_store.workspace.items import Attempt, Halt, Scratchpad, ScratchpadLine
from nca.runtime.executive.regulation.feedback import infer_feedback
from nca.runtime.executive.regulation.planning import Standing, standing
from nca.runtime.executive.tools.confirmation import Resumption, Timing, answer_halt
from nca.runtime.loop.records import Cognition, Deliberation, Inspection, TurnDetails
from nca.subminds.contract import Cue

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

MOST_HISTORY = 400


class Opened(Record):
    """A turn whose message is safely in the log, and what its prompt starts from."""

    key: int
    id: str
    number: int
    message: LoggedMessage
    history: tuple[LoggedMessage, ...]
    history_from: int
    pause: timedelta | None
    epoch: int
    erasures: int
    pad: Scratchpad
    standing: Standing
    resumption: Resumption | None
    # What an earlier try of this turn took from the bus, which gives each cue only once.
    cues: tuple[Cue, ...] = ()
    # Whether later turns have been taken, as when an old one is tried again.
    is_overtaken: bool = False
    mark: Mark = Mark()


class Outcome(Record):
    state: Literal["done", "failed"]
    at: datetime
    workings: TurnDetails
    speech: str = ""
    deliberation: Deliberation | None = None
    # Ids of all that was in the prompt, and of those among them that a question matched.
    sources: tuple[str, ...] = ()
    matched: tuple[str, ...] = ()
    mark: Mark = Mark()
    prompt: SkipValidation[tuple[Traced, ...]] = ()
    # The rolling summary, if it has changed.
    summary: tuple[ScratchpadLine, ...] | None = None
    halt: Halt | None = None
    attempt: Attempt | None = None


def open_turn(
    parts: "Parts",
    message: Message,
    runner: str,
    *,
    user: str,
    redo: bool,
    clip: int,
    timing: Timing,
) -> Opened | Inspection | None:
    """An inspection if the turn is already done, and None while the conversation is busy."""
    with parts.db.write():
        turns = Turns(parts)
        turn = turns.open(message, runner, redo=redo)
        if turn is None or turn.message is None:
            return None
        note_name(parts.db, user)
        if turn.state == "done":
            return _inspection(parts, turn)
        parent = turns.get(turn.parent)
        start = TurnDetails.stored(parent.inspection).history_from if parent else 0
        history = _history(parts, turn.message, start, clip)
        parts.workspace.scratchpads.note_priority(turn.message)
        return Opened(
            key=turn.key,
            id=turn.id,
            number=turn.number,
            message=turn.message,
            history=history,
            history_from=start,
            pause=turn.message.at - history[-1].at if history else None,
            epoch=parts.db.version().epoch,
            mark=parts.index.mark(),
            erasures=parts.workspace.journal.erasures(),
            pad=parts.workspace.scratchpads.get(message.conversation),
            standing=standing(parts),
            resumption=answer_halt(parts, turn.message, timing),
            cues=_earlier_cues(parts, turn),
            is_overtaken=turns.has_successor(turn.key),
        )


def encode_message(parts: "Parts", seq: int) -> None:
    if not parts.index.vectors([seq]):
        parts.intake.encode(parts.log.by_seq([seq]))


def renew_turn(parts: "Parts", key: int, runner: str) -> bool:
    return Turns(parts).renew(key, runner)


def close_turn(parts: "Parts", key: int, runner: str, epoch: int, outcome: Outcome) -> None:
    """Commits the reply, unless something that it may repeat was forgotten meanwhile."""
    with parts.db.write():
        turns = Turns(parts)
        if turns.is_done_by(key, runner):
            return
        turn = turns.get(key)
        intact = turn and turn.message and _sources_intact(parts, epoch, outcome)
        reply = None
        if turn and intact and outcome.speech.strip():
            reply = Message(
                text=outcome.speech, role="assistant", at=outcome.at, conversation=turn.conversation
            )
        closed = turns.close(
            key,
            runner,
            outcome.state if intact else "failed",
            reply=reply,
            inspection=outcome.workings if intact else None,
            sources=outcome.sources,
        )
        if closed and intact:
            keep_prompt(parts.file, key, outcome.prompt, epoch)
            _record_aftermath(parts, closed, outcome)
    if outcome.state == "done" and not (closed and intact):
        raise ConflictError(
            "The memory that this turn drew on was changed while it ran, so its reply was not "
            "kept. Send the message again."
        )
    if closed and closed.reply:
        parts.intake.encode([closed.reply])


def inspect(
    parts: "Parts", id: str, conversation: str | None = None, *, with_prompt: bool = True
) -> Inspection:
    with parts.db.snapshot():
        turn = Turns(parts).find(id, conversation)
        prompt = kept_prompt(parts.file, turn.key) if with_prompt else ()
        return _inspection(parts, turn).model_copy(update={"prompt": prompt})


def epoch_now(parts: "Parts") -> int:
    return parts.db.version().epoch


def _record_aftermath(parts: "Parts", turn: TurnRow, outcome: Outcome) -> None:
    parts.attention.reinforce(outcome.matched, turn.message.at if turn.message else outcome.at)
    if outcome.deliberation:
        Turns(parts).set_deliberation(turn.key, outcome.deliberation)
    usage = outcome.workings.usage
    parts.workspace.spending.add(usage.prompt_tokens + usage.completion_tokens)
    if outcome.summary is not None:
        parts.workspace.scratchpads.set_summary(turn.conversation, outcome.summary)
    if turn.state == "done":
        for item in filter(None, (outcome.halt, outcome.attempt)):
            parts.workspace.items.put(item)
        if outcome.workings.perception:
            infer_feedback(parts, turn, outcome.workings.perception)


def _sources_intact(parts: "Parts", epoch: int, outcome: Outcome) -> bool:
    if parts.db.version().epoch == epoch:
        return True
    current = parts.log.by_id(outcome.sources)
    rewritten = parts.index.rewritten_since(outcome.mark)
    return len(current) == len(set(outcome.sources)) and rewritten.isdisjoint(
        m.seq for m in current
    )


def _earlier_cues(parts: "Parts", turn: TurnRow) -> tuple[Cue, ...]:
    cues = TurnDetails.stored(turn.inspection).cues
    return tuple(cue for cue in cues if len(parts.log.by_id(cue.sources)) == len(set(cue.sources)))


def _history(
    parts: "Parts", message: LoggedMessage, start: int, clip: int
) -> tuple[LoggedMessage, ...]:
    reach = min(MOST_HISTORY, message.position - start)
    return tuple(
        _shortened(m, clip) for m in parts.log.before(message, reach) if m.position >= start
    )


def _shortened(message: LoggedMessage, characters: int) -> LoggedMessage:
    return message.model_copy(update={"text": clipped(message.text, characters)})


def _inspection(parts: "Parts", turn: TurnRow) -> Inspection:
    workings = TurnDetails.stored(turn.inspection)
    kept = {message.id for message in parts.log.by_id(hit.id for hit in workings.hits)}
    return Inspection(
        **dict(workings) | {"hits": tuple(hit for hit in workings.hits if hit.id in kept)},
        id=turn.id,
        turn=turn.number,
        conversation=turn.conversation,
        state=turn.state,
        text=turn.message.text if turn.message else None,
        cognition=Cognition(
            **dict(Deliberation.of(turn)), speech=turn.reply.text if turn.reply else ""
        ),
    )
