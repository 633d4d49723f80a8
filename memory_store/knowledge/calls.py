"""What reading and sleep ask of a chat model. Whoever has the model makes the calls."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from nca.memory_store.records import Record

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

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


class Outcome(Record):
    """What one answer gave that passed the checks."""

    facts: tuple[str, ...] = ()
    messages_read: int = 0
    insights: int = 0


class Call(Protocol):
    """A prompt of `configs/prompts` with its values, and the shape of the answer."""

    prompt: ClassVar[str]
    shape: ClassVar[type[Any]]

    @property
    def tokens(self) -> int: ...

    @property
    def values(self) -> Mapping[str, str]: ...

    def record(self, parts: "Parts", answer: Any) -> Outcome:
        """Nothing is kept if a message behind the prompt has changed meanwhile."""

    def put_off(self, parts: "Parts") -> None:
        """After a failed call. The work stays owed."""
