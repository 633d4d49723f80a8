"""What the loop and the store send each other, for turns, tool calls and tasks."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, Literal, NamedTuple, Self

from pydantic import SkipValidation

from nca.memory_store.knowledge.context.records import Block
from nca.memory_store.knowledge.context.stored_prompts import PromptMessage, Traced
from nca.memory_store.knowledge.directives import Length
from nca.memory_store.records import Hit, LoggedMessage, Record, Watermark
from nca.memory_store.settings import DiskSettings
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.workspace.items import (
    Attempt,
    Call,
    Checkpoint,
    FailedCall,
    Halt,
    Scratchpad,
    ScratchpadLine,
    Task,
)
from nca.memory_store.workspace.journal import Claim, Entry
from nca.memory_store.workspace.outcomes import Expectations, Facet
from nca.memory_store.workspace.procedures import Advice

MOST_FAILED_CALLS = 5
REASON_CHARACTERS = 200

# Turns


class Lease(Record):
    """A runner's hold on an open turn, and the state of the memory that it began from."""

    key: int
    runner: str
    epoch: int
    mark: Watermark


class Timing(Record):
    """When a message reached us, and how long a halted call waits for one."""

    arrived: datetime
    patience: timedelta


class Resumption(Record):
    """The work that a halt interrupted, and the calls of it that the user has released."""

    halt: Halt
    released: tuple[Call, ...] = ()
    refused: bool = False


class RegulationState(Record):
    """What self-regulation goes by."""

    expected: SkipValidation[Expectations] = {}
    # How long the user has asked replies to be.
    wish: Length | None = None
    # Today's tokens.
    spent: int = 0
    free_mb: float = float("inf")


class PreviousTurn(Record):
    """`message` is an id. The inspection comes without its hits and cues."""

    message: str
    inspection: dict[str, Any]


class OpenedTurn(Record):
    """A turn whose message is safely in the log, and what its prompt starts from."""

    lease: Lease
    id: str
    number: int
    message: LoggedMessage
    history: tuple[LoggedMessage, ...]
    # The position in the conversation at which the history begins.
    history_from: int = 0
    pause: timedelta | None = None
    # For a `Claim` on the journal.
    erasures: int
    scratchpad: Scratchpad
    regulation: RegulationState
    resumption: Resumption | None = None
    # The turn before it, if that has a reply.
    previous: PreviousTurn | None = None
    # Those in the inspection of an earlier try, less any that drew on something now forgotten.
    cues: tuple[dict[str, Any], ...] = ()
    # Whether later turns have been taken, as when an old one is tried again.
    is_overtaken: bool = False

    @property
    def previous_text(self) -> str:
        return self.history[-1].text if self.history else ""

    def clipped(self, characters: int) -> Self:
        """With no message of the history longer than that."""
        history = tuple(shortened_to(characters, message) for message in self.history)
        return self.model_copy(update={"history": history})


def shortened_to(characters: int, message: LoggedMessage) -> LoggedMessage:
    if len(message.text) <= characters:
        return message
    return message.model_copy(update={"text": clipped(message.text, characters)})


class TextVectors(NamedTuple):
    """What another process has encoded, as float32 bytes by text. `encoder` is its name."""

    encoder: str
    vectors: dict[str, bytes]


class Recalled(NamedTuple):
    block: Block = Block()
    # The speaker whom the question asks about, if it was somebody else who told of that.
    mistaken_for: str | None = None


class Reward(Record):
    """A verdict on the reply to the message `about`, and the choices that led to that reply."""

    about: str
    good: bool
    domain: str
    choices: dict[Facet, str]
    # The journal of its tool calls.
    owner: str | None


class TurnOutcome(Record):
    """All that a turn leaves behind, but its inspection."""

    at: datetime
    speech: str = ""
    # As JSON.
    deliberation: str | None = None
    # Ids of all that was in the prompt, and of those among them that a question matched.
    sources: tuple[str, ...] = ()
    matched: tuple[str, ...] = ()
    prompt: SkipValidation[tuple[Traced, ...]] = ()
    tokens: int = 0
    # The rolling summary, if it has changed.
    summary: tuple[ScratchpadLine, ...] | None = None
    # These count only if the turn is done. The reward is for the one before, unless that has one.
    halt: Halt | None = None
    attempt: Attempt | None = None
    reward: Reward | None = None


class StoredTurn(NamedTuple):
    """The row's inspection has only those hits that are still in memory."""

    row: TurnRow
    epoch: int
    prompt: tuple[PromptMessage, ...] = ()


# The user's activity


class Activity(Record):
    """What the drives are read from."""

    # The share of the model's window that the latest prompt came to.
    window_used: float | None
    # Since the user's last message.
    silence: timedelta | None
    spent: int
    free_mb: float
    disk: DiskSettings


class Absence(Record):
    """What there is to ask a user who has been away: after a plan, after their news, or nothing."""

    since: datetime
    subject: Literal["past", "ahead", "news", "plain"]
    quote: str = ""
    sources: tuple[str, ...] = ()


# Tool calls


class Work(Record):
    """`owner` names the journal, and `message` is the id of the one that asked for the work."""

    owner: str
    conversation: str
    message: str
    domain: str = ""
    claim: Claim

    def attempt(self, journals: Sequence[Sequence[Entry]], *, finished: bool = True) -> Attempt:
        """Work has succeeded if it came to an end, and not on a call that failed."""
        entries = [entry for journal in journals for entry in journal]
        worked = (entry.step.call.tool for entry in entries if entry.step.state == "done")
        failed = [
            FailedCall(
                call=one.step.call, state="failed", reason=clipped(one.result, REASON_CHARACTERS)
            )
            for one in entries
            if one.step.state == "failed"
        ]
        return Attempt(
            id=self.owner,
            conversation=self.conversation,
            message=self.message,
            tools=tuple(tool for tool, _ in groupby(worked)),
            succeeded=finished and all(one[-1].step.state == "done" for one in journals if one),
            mishaps=tuple(failed[-MOST_FAILED_CALLS:]),
        )


class Precautions(Record):
    """The user's standing rules, and what went wrong before."""

    rules: tuple[str, ...] = ()
    failed_calls: tuple[FailedCall, ...] = ()


class Excerpt(NamedTuple):
    """Part of a memory in words, with the ids of the messages that it quotes."""

    text: str
    sources: tuple[str, ...]


# Tasks


class Progress(Record):
    """A task as it stands. `findings` has one for each subtask, and None until that is done."""

    task: Task
    goal: LoggedMessage
    checkpoints: tuple[Checkpoint, ...]
    findings: tuple[str | None, ...]
    halts: tuple[Halt, ...]
    report: str | None

    @property
    def claim(self) -> Claim:
        return Claim(task=self.task.id, runner=self.task.runner)


class Briefing(Record):
    """What a task's prompt starts from."""

    progress: Progress
    hits: tuple[Hit, ...]
    advice: Advice
    regulation: RegulationState
    scratchpad: Scratchpad
    claim: Claim
