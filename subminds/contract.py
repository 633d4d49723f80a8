"""What every submind is given and gives back: a finished turn in, a cue out."""

from datetime import datetime
from typing import Literal, Protocol

from nca.memory_store.agent.sentences import Remark, Sentence
from nca.memory_store.records import Hit, LoggedMessage, Mode, Record
from nca.memory_store.text.dates import TimeSpan

Kind = Literal["question", "request", "statement", "correction", "pleasantry"]
Depth = Literal["shallow", "deep"]


class Percept(Record):
    kind: Kind
    driving_question: str | None = None
    # Whether only memory can answer it, as against general knowledge.
    personal: bool = False
    wants_all: bool = False
    # Whether it asks how things in the user's life hang together.
    reflective: bool = False
    # Whether it asks for a full explanation.
    wants_detail: bool = False
    depth: Depth = "shallow"
    entities: tuple[str, ...] = ()
    times: tuple[TimeSpan, ...] = ()
    emotion: str = "neutral"
    valence: float = 0.0
    arousal: float = 0.0
    # The probability that this is an emotionally heavy moment.
    charge: float = 0.0
    refined: bool = False


class Exchange(Record):
    message: LoggedMessage
    reply: str
    percept: Percept


class FinishedTurn(Exchange):
    number: int
    mode: Mode
    hits: tuple[Hit, ...]
    # If so, the reply may rest on more than its hits.
    used_tools: bool = False
    # The turns before it in its conversation, oldest first.
    earlier: tuple[Exchange, ...]


class Finding(Record):
    """What a submind has to say to the next turn."""

    text: str
    # Decides which cues reach the prompt when not all fit.
    urgency: float = 0.5
    spotlight: bool = False
    # Names for the next recall to spread from.
    seeds: tuple[str, ...] = ()
    # Ids of the messages that the text draws on.
    sources: tuple[str, ...] = ()
    # Those of them that it brings up, so that none is brought up twice.
    about: tuple[str, ...] = ()
    # Said in place of `text` to a turn that has recalled them anyway.
    unquoted: str = ""


class Cue(Finding):
    submind: str
    from_turn: int


class Lead(Record):
    """What an analysis found. With `evidence`, a model is asked whether it is right."""

    finding: Finding
    # Whether it may be said with no model's word for it.
    sure: bool
    evidence: tuple[Remark, ...] | None = None
    # The words of the turn that it concerns.
    words: str = ""
    # A long shot, which is checked only with calls to spare.
    faint: bool = False


class MemoryView(Protocol):
    """All that a submind sees of memory: what the user said before the turn that it studies."""

    async def read(self, text: str) -> list[Sentence]:
        """Any text's sentences, each with its traits."""

    async def like(self, text: str) -> list[Remark]:
        """Nearest in meaning first, and one from each message."""

    async def word_likeness(self, one: str, other: str) -> float:
        """The cosine of the two nearest words, one from each text."""

    async def naming(self, name: str) -> list[Remark]: ...

    async def lately(self, since: datetime) -> list[Remark]:
        """The sentences of the latest few messages, oldest first."""

    async def due(self, since: datetime, until: datetime, near: str) -> list[Remark]:
        """Soonest first, each with its likeness to `near`."""

    async def raised(self, since: datetime) -> list[Cue]:
        """This submind's own cues which have reached a prompt."""


class Submind(Protocol):
    """A module of this package whose name is in `NAMES`."""

    # What a model is asked to confirm of a lead, and what the reasoner is then told to do.
    HUNCH: str
    ADVICE: str

    async def analyse(self, turn: FinishedTurn, memory: MemoryView) -> Lead | None:
        """With no chat model. None is silence, and costs no call."""
