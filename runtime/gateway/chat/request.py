"""A request for a completion: what is passed to the model, what is ignored, and what is refused."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, PositiveInt, StrictBool, model_validator

from nca.memory_store.records import MAX_NAME_LENGTH, Record, encodable
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.http.fields import Body
from nca.runtime.models.chat import Json

_Penalty = Annotated[float, Field(ge=-2, le=2)]

# The values of these that ask for nothing, and so can be honoured.
_ONLY: dict[str, tuple[JsonValue, ...]] = {
    "n": (1,),
    "best_of": (1,),
    "logprobs": (False,),
    "top_logprobs": (0,),
    "echo": (False,),
    "modalities": (["text"],),
    "audio": (),
    "functions": ([],),
    "function_call": ("none",),
    # OpenRouter's list of stand-ins would get round the operator's choice of models.
    "models": ([],),
}
# Clients send these for "none", and some servers refuse them.
_EMPTY: Json = {"tools": [], "stop": [], "logit_bias": {}}
# Bookkeeping of OpenAI's own, which does not shape the reply.
_IGNORED = {"store", "metadata", "prompt_cache_key", "prompt_cache_retention"}


class _Loose(Record):
    """Clients send back fields that other servers gave them, such as `annotations`."""

    model_config = ConfigDict(extra="ignore")


class _Open(Record):
    """Passed on as it came."""

    model_config = ConfigDict(extra="allow")


class Part(_Open):
    type: str
    text: str | None = None
    refusal: str | None = None


class Function(_Loose):
    name: str
    arguments: str = ""


class _Returned(_Loose):
    """It may carry what a provider sent beside a tool call, and wants back with the result."""

    reasoning_content: JsonValue = None
    reasoning: JsonValue = None
    reasoning_details: JsonValue = None
    extra_content: JsonValue = None

    @property
    def provider_fields(self) -> Json:
        return self.model_dump(include=set(_Returned.model_fields), exclude_none=True)


class ToolCall(_Returned):
    id: str
    type: Literal["function"] = "function"
    function: Function


class ClientMessage(_Returned):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[Part] | None = None
    tool_calls: list[ToolCall] | None = None
    tool_call_id: str | None = None


class ResponseFormat(_Open):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: Json | None = None


class StreamOptions(_Loose):
    include_usage: StrictBool | None = None


class Sampling(Body):
    """The fields that go to the model. So does any that NCA does not know."""

    model_config = ConfigDict(strict=True, extra="allow")

    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    stop: str | list[str] | None = None
    seed: int | None = None
    presence_penalty: _Penalty | None = None
    frequency_penalty: _Penalty | None = None
    logit_bias: dict[str, int | float] | None = None
    tools: list[Json] | None = None
    tool_choice: str | Json | None = None
    parallel_tool_calls: bool | None = None
    response_format: ResponseFormat | None = None
    reasoning_effort: str | None = None
    verbosity: str | None = None


class CompletionRequest(Sampling):
    model: Annotated[str, Field(examples=["nca"])]
    messages: Annotated[list[ClientMessage], Field(min_length=1, fail_fast=True)]
    user: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    # Names the user where `user` does not.
    safety_identifier: Annotated[str, Field(max_length=MAX_NAME_LENGTH)] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unsupported(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        given = {
            name: value for name, value in body.items() if value not in (None, _EMPTY.get(name))
        }
        for name, value in given.items():
            if name in _ONLY and value not in _ONLY[name]:
                raise unsupported(name)
            # Such as Mem0's `user_id`. Passed on, it would leave the turn in the default memory.
            if name != "user" and name.lower().startswith("user"):
                problem = f"The field that names the user is `user`, not `{name}`."
                raise RefusedError(400, "unsupported_parameter", problem, param=name)
        return encodable_fields(
            {k: v for k, v in given.items() if k not in _IGNORED and k not in _ONLY}
        )

    @model_validator(mode="after")
    def _tools_are_well_formed(self) -> Self:
        chosen = [self.tool_choice] if isinstance(self.tool_choice, dict) else []
        for tool in (*(self.tools or ()), *chosen):
            function = tool.get("function", {})
            schema = (function.get("parameters") or {}) if isinstance(function, dict) else None
            groups = ("properties", "$defs", "definitions")
            if not isinstance(schema, dict) or not all(
                isinstance(schema.get(g, {}), dict) for g in groups
            ):
                problem = (
                    "A tool's `function` must be an object, and its `parameters` a JSON schema."
                )
                raise RefusedError(400, "invalid_input", problem, param="tools")
        return self

    @property
    def options(self) -> Json:
        options = self.model_dump(include=set(Sampling.model_fields), exclude_none=True)
        options |= self.model_extra or {}
        if not self.tools:
            # Servers refuse these two without tools.
            options.pop("tool_choice", None)
            options.pop("parallel_tool_calls", None)
        return options


def unsupported(name: str) -> RefusedError:
    allowed = " or ".join(map(json.dumps, _ONLY.get(name, ())))
    advice = f"It can only be {allowed}." if allowed else "Leave it out."
    message = f"NCA cannot honour `{name}`. {advice}"
    return RefusedError(400, "unsupported_parameter", message, param=name)


def encodable_fields(body: Json) -> Json:
    """With no lone surrogate, which could be neither stored nor sent on.

    Changing a user's name could make it another's, so that is left to be refused.
    """
    return {
        encodable(name): value if name in ("user", "safety_identifier") else _encodable_value(value)
        for name, value in body.items()
    }


def _encodable_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {encodable(key): _encodable_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_encodable_value(item) for item in value]
    return encodable(value) if isinstance(value, str) else value
