"""A request for a response, and the request for a completion that asks the same."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import ConfigDict, Field, PositiveInt, ValidationError, model_validator

from nca.memory_store.records import MAX_NAME_LENGTH, Record
from nca.runtime.gateway.chat.request import CompletionRequest, encodable_fields, unsupported
from nca.runtime.gateway.errors import RefusedError, invalid
from nca.runtime.gateway.http.fields import Body
from nca.runtime.models.chat import Json

# These need state or workers that OpenAI keeps.
_REFUSED = ("background", "conversation", "prompt", "messages")
# NCA fits the window itself, and the rest is about OpenAI's own tools and streams.
_IGNORED = {"include", "truncation", "context_management", "max_tool_calls", "stream_options"}


class _Loose(Record):
    model_config = ConfigDict(extra="ignore", defer_build=False)


class TextOptions(_Loose):
    format: Json | None = None
    verbosity: str | None = None


class ReasoningOptions(_Loose):
    effort: str | None = None


class ResponseRequest(Body):
    """Any other field is taken as the chat route takes it."""

    model_config = ConfigDict(extra="allow")

    model: Annotated[str, Field(examples=["nca"])]
    input: str | list[Json] = []
    instructions: str | None = None
    previous_response_id: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    user: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    safety_identifier: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    stream: bool = False
    # Whether a later request may name the response. It has no bearing on memory.
    store: bool = True
    tools: list[Json] = []
    tool_choice: str | Json | None = None
    max_output_tokens: PositiveInt | None = None
    text: TextOptions = TextOptions()
    reasoning: ReasoningOptions = ReasoningOptions()

    @model_validator(mode="before")
    @classmethod
    def _refuse_unsupported(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        if refused := next(filter(body.get, _REFUSED), None):
            raise unsupported(refused)
        left_out = _IGNORED.union(_REFUSED)
        return encodable_fields(
            {k: v for k, v in body.items() if v is not None and k not in left_out}
        )

    def as_completion(self, messages: Sequence[Json]) -> CompletionRequest:
        system = [{"role": "system", "content": self.instructions}] if self.instructions else []
        if not messages:
            raise RefusedError(400, "invalid_input", "`input` is empty.", param="input")
        choice = self.tool_choice
        fields = (self.model_extra or {}) | {
            "model": self.model,
            "messages": [*system, *messages],
            "user": self.user,
            "safety_identifier": self.safety_identifier,
            "tools": [_function(tool, "tools") for tool in self.tools],
            "tool_choice": _function(choice, "tool_choice") if isinstance(choice, dict) else choice,
            "max_tokens": self.max_output_tokens,
            "response_format": _response_format(self.text.format),
            "verbosity": self.text.verbosity,
            "reasoning_effort": self.reasoning.effort,
        }
        try:
            return CompletionRequest.model_validate(fields)
        except ValidationError as error:
            problems = [{**one, "loc": ("body", *one["loc"])} for one in error.errors()]
            raise invalid(problems, 400) from None


def _function(tool: Json, param: str) -> Json:
    if (kind := tool.get("type")) != "function":
        message = f"NCA takes only function tools, not {kind!r}."
        raise RefusedError(400, "unsupported_parameter", message, param=param)
    kept = ("name", "description", "parameters", "strict", "annotations")
    return {"type": "function", "function": {k: tool[k] for k in kept if tool.get(k) is not None}}


def _response_format(format: Json | None) -> Json | None:
    if not format or format.get("type") == "text":
        return None
    if format.get("type") != "json_schema":
        return format
    return {"type": "json_schema", "json_schema": {k: v for k, v in format.items() if k != "type"}}
