"""A tool, and what a call to it gives back."""

from nca.memory_store.records import Record
from nca.runtime.models.chat import Json


class Hints(Record):
    """What a tool declares of itself, in MCP's terms. None where it does not say."""

    read_only: bool | None = None
    destructive: bool | None = None
    idempotent: bool | None = None


class Tool(Record):
    name: str
    description: str
    parameters: Json
    hints: Hints = Hints()

    def offered(self) -> Json:
        """As an item of OpenAI's `tools`."""
        function = self.model_dump(include={"name", "description", "parameters"})
        return {"type": "function", "function": function}


class Result(Record):
    text: str
    failed: bool = False
    # The call was sent, and no answer came.
    uncertain: bool = False
    # False for what is in memory already, or is no output of a tool's.
    worth_keeping: bool = True
    # Ids of the memories that it quotes.
    sources: tuple[str, ...] = ()

    @classmethod
    def refusal(cls, reason: str) -> "Result":
        return cls(text=reason, failed=True, worth_keeping=False)


class CallReport(Record):
    """A call as a turn's inspection shows it."""

    tool: str
    arguments: str
    conflict: int
    reasons: tuple[str, ...] = ()
    halted: bool = False
