"""What is said to a chat model and what comes back, in the shapes of OpenAI's protocol."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any, Literal, Protocol

from pydantic import Field

from nca.memory_store.knowledge.schemas import strict
from nca.memory_store.records import Record

Json = dict[str, Any]
ModelRole = Literal["reasoner", "light"]


class ChatMessage(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    # Content parts other than text, such as images.
    attachments: tuple[Json, ...] = ()
    tool_calls: tuple[Json, ...] = ()
    tool_call_id: str | None = None
    # What a provider sent beside an assistant's words and wants back, such as `reasoning_content`.
    provider_fields: Json = Field(default_factory=dict)


class ChatRequest(Record):
    messages: tuple[ChatMessage, ...]
    # Request fields that NCA would like, and drops if the server refuses them.
    preferences: Json = {}
    # Request fields that a client asked for: a refusal is the client's to hear.
    options: Json = {}
    # Another model of the same server, in place of the configured one.
    model: str | None = None
    # For an answer that is read whole: the most that it may take, thinking apart.
    answer_tokens: int | None = None
    # What `nca status` counts the call under.
    purpose: str = "reply"

    @property
    def client_limits_length(self) -> bool:
        return bool(self.options.keys() & {"max_tokens", "max_completion_tokens"})


class Usage(Record):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + dict(other)[name] for name, count in self})


class Delta(Record):
    text: str = ""
    # A thinking model's, where the server sends it apart.
    reasoning: str = ""
    tool_calls: tuple[Json, ...] = ()
    finish_reason: str | None = None
    usage: Usage | None = None
    # Whole, after a reply's tool calls. They go back as the `provider_fields` of its message.
    provider_fields: Json = Field(default_factory=dict)


class ModelCard(Record):
    name: str
    window: int
    # The embedded model reads slowly and loses its voice in JSON, so it is prompted differently.
    embedded: bool
    # Nobody has stated the window, and it may well be larger.
    window_is_assumed: bool = False
    # Its counts are `tokens.estimate`, which a caller can work out without asking.
    counts_by_estimate: bool = False


class ChatModel(Protocol):
    async def card(self, name: str | None = None) -> ModelCard:
        """Waits until the model can be called. `name` is as a request's `model`."""

    def stream(self, request: ChatRequest) -> AsyncGenerator[Delta]: ...

    async def count(self, texts: list[str]) -> list[int]:
        """Tokens in each text."""


class Reasoner(Protocol):
    """A model that answers turns, in this process or behind an actor."""

    async def card(self, name: str | None = None) -> ModelCard: ...

    async def count(self, texts: list[str]) -> list[int]: ...

    def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]: ...

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None: ...


def json_schema_format(name: str, schema: Json) -> Json:
    """The `response_format` field. As a preference, it is reduced to what a server accepts."""
    return {
        "type": "json_schema",
        "json_schema": {"name": name, "strict": True, "schema": strict(schema)},
    }


async def whole_answer(model: ChatModel, request: ChatRequest) -> str:
    async with aclosing(model.stream(request)) as deltas:
        return "".join([delta.text async for delta in deltas])
