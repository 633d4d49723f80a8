"""What reading and sleep ask of a chat model. Whoever has the model makes the calls."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from nca.memory_store.records import Record

if TYPE_CHECKING:
    from nca.memory_store.knowledge.layer import Knowledge

# Text in a script without spaces comes close to one token for each character.
CHARACTERS_PER_TOKEN = 3
MOST_ANSWER_TOKENS = 8000
INSTRUCTION_TOKENS = 1500


class ModelProfile(Record):
    """What a model can be asked for. One that cannot write right facts only `selects`."""

    window: int = 128_000
    selects: bool = False

    @property
    def answer_tokens(self) -> int:
        return min(MOST_ANSWER_TOKENS, self.window // 3)

    def characters(self, most: int, share: float) -> int:
        """For one part of a prompt: `most`, or that share of the room in a small window."""
        room = max(self.window // 8, self.window - self.answer_tokens - INSTRUCTION_TOKENS)
        return min(most, int(room * share * CHARACTERS_PER_TOKEN))


# Called only when there is work, since that may start the model.
GetProfile = Callable[[], Awaitable[ModelProfile]]


async def default_profile() -> ModelProfile:
    """For a model that nothing is known of."""
    return ModelProfile()


class Outcome(Record):
    """What one call gave that passed the checks."""

    facts: tuple[str, ...] = ()
    messages_read: int = 0
    insights: int = 0
    # Why the call failed, if it did.
    error: str | None = None


class Call(Protocol):
    """A prompt of `configs/prompts` with its values, and the shape of the answer."""

    prompt: ClassVar[str]
    shape: ClassVar[type[Any]]

    @property
    def tokens(self) -> int: ...

    @property
    def values(self) -> Mapping[str, str]: ...

    def record(self, knowledge: "Knowledge", answer: Any) -> Outcome:
        """Nothing is kept if a message behind the prompt has changed meanwhile."""

    def put_off(self, knowledge: "Knowledge") -> None:
        """After a failed call. The work stays pending."""
