"""What goes into a turn and what comes out."""

from typing import Self

import structlog
from pydantic import ValidationError

from nca.memory_store.agent.records import StoredTurn
from nca.memory_store.errors import InvalidInputError, explain
from nca.memory_store.knowledge.context.stored_prompts import PromptMessage
from nca.memory_store.records import Hit, Message, Mode, Record, checked_text
from nca.memory_store.storage.turns import TurnRow, TurnState
from nca.runtime.executive.regulation.planning import Plan
from nca.runtime.executive.tools.records import CallReport
from nca.runtime.models.chat import ChatMessage, Json, Usage
from nca.subminds.contract import Cue, Percept

logger = structlog.get_logger()


class ClientPrompt(Record):
    """What a chat client sent around its newest message. It stands in for the stored history."""

    system: str = ""
    # None if the client sent only its newest message, and leaves the history to us.
    history: tuple[ChatMessage, ...] | None = None
    # Documents that the client put before the message. They are read, and not stored.
    preface: str = ""
    attachments: tuple[Json, ...] = ()
    # Tool calls and their results since the message.
    tail: tuple[ChatMessage, ...] = ()
    # Request fields for the model, such as `temperature` and `tools`.
    options: Json = {}
    # Another model of the reasoner's server, to answer in its place.
    model: str | None = None
    # The start of the reply, when the client asks to continue it.
    begun: str = ""

    @property
    def is_in_charge(self) -> bool:
        """Whether it brings tools or a format of its own."""
        return bool(self.options.keys() & {"tools", "response_format"})

    @property
    def needs_reasoner(self) -> bool:
        return bool(self.attachments or self.model or self.is_in_charge)


class TurnRequest(Record):
    user: str
    message: Message
    client: ClientPrompt | None = None
    # Answer again although a turn with this message's id is done.
    redo: bool = False
    # Answer from memory, and leave no trace in it.
    private: bool = False

    @classmethod
    def of(cls, text: str, *, user: str, **message: object) -> Self:
        try:
            said = Message.model_validate({"text": checked_text(text), **message})
            return cls(user=user, message=said)
        except ValidationError as error:
            raise InvalidInputError(f"Bad message: {explain(error)}.") from None


class Thoughts(Record):
    """The part of the cognition block that is never spoken."""

    thoughts: str = ""
    reasoning: str = ""
    self_criticism: str = ""
    emotional_assessment: str = ""


class CognitionBlock(Thoughts):
    """The cognition block as the reasoner is asked to write it."""

    speech: str = ""


class Deliberation(Thoughts):
    # If so, it is a model's guess at reasons that played no part in the reply.
    written_afterwards: bool = False

    @classmethod
    def of(cls, turn: TurnRow) -> "Deliberation":
        stored = turn.deliberation or {}
        if stored.get("reasoning") and "written_afterwards" not in stored:
            # Format 6 did not mark them, and only a full turn reasoned before it spoke.
            plan = TurnDetails.stored(turn.inspection).plan
            stored = stored | {"written_afterwards": not plan or plan.arousal != "full"}
        return Deliberation(**stored)


class Cognition(Deliberation):
    speech: str = ""


class TurnDetails(Record):
    """How a turn came to its reply. Stored with it."""

    perception: Percept | None = None
    mode: Mode = "floodlight"
    cues: tuple[Cue, ...] = ()
    hits: tuple[Hit, ...] = ()
    # Milliseconds from the message's arrival to the end of each step.
    timings: dict[str, float] = {}
    usage: Usage = Usage()
    cut_short: bool = False
    # The position in the conversation at which the prompt's history began.
    history_from: int = 0
    plan: Plan | None = None
    # The share of the model's window that the prompt came to, before any pruning.
    window_used: float | None = None
    calls: tuple[CallReport, ...] = ()
    # The journal that holds those calls.
    owner: str | None = None
    # Why it failed, unless it was stopped.
    problem: str | None = None
    # The user's verdict on the reply.
    good: bool | None = None

    @classmethod
    def stored(cls, inspection: object) -> "TurnDetails":
        """An import takes any JSON for an inspection, and that must not block its conversation."""
        try:
            return TurnDetails.model_validate(inspection or {})
        except ValidationError:
            logger.warning("inspection_unreadable")
            return TurnDetails()


class Inspection(TurnDetails):
    id: str
    turn: int
    conversation: str
    state: TurnState
    text: str | None
    # Where the model spoke first, all but `speech` is empty unless it is asked for.
    cognition: Cognition
    # The last that the model was sent. A list of turns leaves it out.
    prompt: tuple[PromptMessage, ...] = ()

    @classmethod
    def of(cls, stored: StoredTurn) -> Self:
        turn, speech = stored.row, stored.row.reply.text if stored.row.reply else ""
        return cls(
            **dict(TurnDetails.stored(turn.inspection)),
            id=turn.id,
            turn=turn.number,
            conversation=turn.conversation,
            state=turn.state,
            text=turn.message.text if turn.message else None,
            cognition=Cognition(**dict(Deliberation.of(turn)), speech=speech),
            prompt=stored.prompt,
        )

    def as_turn(self) -> "Turn":
        return Turn.of(self.id, self.turn, self.conversation, self.cognition.speech, self)


class CueOrigin(Record):
    submind: str
    from_turn: int


class Turn(Record):
    """A finished turn. `memories` holds the ids of the best that search put in its prompt."""

    id: str
    turn: int
    conversation: str
    speech: str
    mode: Mode
    cues: tuple[CueOrigin, ...]
    memories: tuple[str, ...]
    timings: dict[str, float]
    usage: Usage
    cut_short: bool
    # From 0 to 1, by how earlier replies in its domain were received.
    confidence: float
    # Whether it ends on a tool call that waits for the user's confirmation.
    halted: bool

    @classmethod
    def of(cls, id: str, number: int, conversation: str, speech: str, details: TurnDetails) -> Self:
        return cls(
            id=id,
            turn=number,
            conversation=conversation,
            speech=speech,
            mode=details.mode,
            cues=tuple(CueOrigin(submind=c.submind, from_turn=c.from_turn) for c in details.cues),
            memories=tuple(hit.id for hit in details.hits),
            timings=details.timings,
            usage=details.usage,
            cut_short=details.cut_short,
            confidence=(details.plan or Plan()).confidence,
            halted=any(call.halted for call in details.calls),
        )
