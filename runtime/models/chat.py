"""What is said to a chat model and what comes back, in the shapes of OpenAI's protocol."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, Protocol

from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import Record

Json = dict[str, Any]
ModelRole = Literal["reasoner", "light"]


class PreemptedError(UnavailableError):
    """A background call gave way to a turn."""


class ChatMessage(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    # Content parts other than text, such as images.
    attachments: tuple[Json, ...] = ()
    tool_calls: tuple[Json, ...] = ()
    tool_call_id: str | None = None


class ChatRequest(Record):
    messages: tuple[ChatMessage, ...]
    # Request fields that NCA would like, and drops if the server refuses them.
    preferences: Json = {}
    # Request fields that a client asked for: a refusal is the client's to hear.
    options: Json = {}


class Usage(Record):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0


class Delta(Record):
    text: str = ""
    # A thinking model's, where the server sends it apart.
    reasoning: str = ""
    tool_calls: tuple[Json, ...] = ()
    finish_reason: str | None = None
    usage: Usage | None = None


class ModelCard(Record):
    name: str
    window: int
    # The embedded model reads slowly and loses its voice in JSON, so it is prompted differently.
    embedded: bool


class ChatModel(Protocol):
    async def card(self) -> ModelCard:
        """Waits until the model can be called."""

    def stream(self, request: ChatRequest) -> AsyncGenerator[Delta]: ...

    async def count(self, texts: list[str]) -> list[int]:
        """Tokens in each text."""


def json_schema_format(name: str, schema: Json) -> Json:
    """The `response_format` field, in the strict form that every server accepts."""
    return {
        "type": "json_schema",
        "json_schema": {"name": name, "strict": True, "schema": _strict(schema)},
    }


def _strict(schema: Json) -> Json:
    strict = {k: v for k, v in schema.items() if k not in ("default", "title", "description")}
    for group in ("properties", "$defs"):
        if group in schema:
            strict[group] = {name: _strict(inner) for name, inner in schema[group].items()}
    if "items" in schema:
        strict["items"] = _strict(schema["items"])
    if "properties" in schema:
        strict |= {"required": list(schema["properties"]), "additionalProperties": False}
    return strict
