"""What every submind is given and gives back: a finished turn in, a cue out."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Concatenate, Literal, ParamSpec, Protocol, TypeVar

from pydantic import BaseModel

from nca.memory_store.language.dates import TimeSpan
from nca.memory_store.records import Hit, LoggedMessage, Mode, Record

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

P = ParamSpec("P")
R = TypeVar("R")
Shape = TypeVar("Shape", bound=BaseModel)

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


class Cue(Finding):
    submind: str
    from_turn: int


class Memory(Protocol):
    def run(
        self, job: "Callable[Concatenate[Parts, P], R]", /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[R]:
        """Call a module-level function beside one user's file, wherever that is."""


class Ask(Protocol):
    def __call__(
        self, prompt: str, shape: type[Shape], tokens: int = ..., /, **values: object
    ) -> Awaitable[Shape]:
        """Put a prompt from `configs/prompts` to the light model, as background work."""


class Submind(Protocol):
    """A module with these two functions. None is silence."""

    async def analyse(self, turn: FinishedTurn, memory: Memory) -> Finding | None:
        """With no chat model."""

    async def deepen(
        self, turn: FinishedTurn, memory: Memory, found: Finding | None, ask: Ask
    ) -> Finding | None:
        """A better finding from the light model, or None to let `found` stand."""
