"""A request's body as one model takes it.

Servers differ in the fields that they accept, and change faster than any table of them. So a
refusal is met with a workaround, and one that works is kept.
"""

import re
from collections.abc import Iterator

import structlog

from nca.configs import wording
from nca.memory_store.knowledge.schemas import portable
from nca.runtime.models import fast_json
from nca.runtime.models.chat import ChatRequest, Json
from nca.runtime.models.remote.wire import PROVIDER_FIELDS, to_wire

# Added to an answer's allowance, for a model whose thinking counts against the limit.
THINKING_TOKENS = 8192
OVERFLOW = re.compile(r"context[ _](?:length|size|window)|prompt is too long", re.IGNORECASE)

# A workaround is the name of a field to leave out, or one of these.
_RENAME_LIMIT = "max_completion_tokens for max_tokens"
_LOW_EFFORT = "low reasoning_effort for none"
_TOOLS_WITHOUT_THINKING = "no reasoning with tools"
_SIGN_CALLS = "a stand-in for a missing thought_signature"
_FILL_REASONING = "an empty reasoning_content for a missing one"
_PLAIN_MESSAGES = "no provider fields in messages"
# Made for one call only.
_NO_LIMIT = "no limit but the window"
# Gemini's documented stand-in, for a call that it did not make or whose signature a client dropped.
_STAND_IN = {"google": {"thought_signature": "skip_thought_signature_validator"}}

Workarounds = frozenset[str]

logger = structlog.get_logger()


class Dialect:
    """`is_managed` is a server that NCA runs, which holds its model to any schema by a grammar."""

    def __init__(self, name: str, extra: Json, *, is_managed: bool) -> None:
        self.workarounds: Workarounds = frozenset()
        self.thinks = False
        # Whether the server fills in a chat template, whose switch turns thinking off.
        self.has_template = is_managed
        self._name = name
        self._extra = extra
        self._is_managed = is_managed

    def body(self, request: ChatRequest, workarounds: Workarounds, room: int | None = None) -> Json:
        """`room` is the most that an answer may take, if the server does not see to that."""
        ours = self._preferred(request, workarounds, room)
        body = (
            {k: v for k, v in ours.items() if k not in workarounds} | self._extra | request.options
        )
        if _RENAME_LIMIT in workarounds and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        messages = [_amended(to_wire(message), workarounds) for message in request.messages]
        if request.answer_tokens and not self._is_managed and (shape := _shape_of(request)):
            # Some servers ignore a schema, and the others are not sent its bounds.
            schema = fast_json.dumps(shape["schema"])
            messages[0]["content"] += "\n\n" + wording("schema", "follow", schema=schema)
        return body | {"model": self._name, "messages": messages, "stream": True}

    def with_workaround(
        self, request: ChatRequest, workarounds: Workarounds, response_text: str
    ) -> Workarounds | None:
        """With one more that changes the body. None when there is nothing left to try."""
        refused = self.body(request, workarounds)
        for workaround in self._candidates(request, refused, response_text):
            if self.body(request, more := workarounds | {workaround}) != refused:
                return more
        return None

    def learn(self, workarounds: Workarounds) -> None:
        """Only once a call has gone through, or one bad request would cost every later one."""
        if new := workarounds - self.workarounds - {_NO_LIMIT}:
            logger.warning("model_refused_fields", model=self._name, workarounds=sorted(new))
            self.workarounds |= new

    def _preferred(self, request: ChatRequest, workarounds: Workarounds, room: int | None) -> Json:
        wanted: Json = {"stream_options": {"include_usage": True}}
        if request.answer_tokens:
            limit = request.answer_tokens + (THINKING_TOKENS if self.thinks else 0)
            wanted["max_tokens"] = min(limit, room or limit)
            if self.thinks and self.has_template:
                wanted["chat_template_kwargs"] = {"enable_thinking": False}
            elif self.thinks:
                wanted["reasoning_effort"] = "low" if _LOW_EFFORT in workarounds else "none"
        if _TOOLS_WITHOUT_THINKING in workarounds and "tools" in request.options:
            wanted["reasoning_effort"] = "none"
        wanted |= request.preferences
        if _NO_LIMIT in workarounds:
            wanted.pop("max_tokens", None)
        if (shape := _shape_of(request)) and not self._is_managed:
            shape = shape | {"schema": portable(shape["schema"])}
            wanted["response_format"] = (
                {"type": "json_object"}
                if _any_json_for(shape) in workarounds
                else {"type": "json_schema", "json_schema": shape}
            )
        return wanted

    def _candidates(self, request: ChatRequest, body: Json, response_text: str) -> Iterator[str]:
        """The likeliest first."""
        if OVERFLOW.search(response_text):
            yield _NO_LIMIT
            return
        if "thought_signature" in response_text:
            yield _SIGN_CALLS
        if "reasoning_content" in response_text:
            yield _FILL_REASONING
        if any(re.search(rf"\b{field}\b", response_text) for field in PROVIDER_FIELDS):
            yield _PLAIN_MESSAGES
        if "tools" in response_text and "reasoning_effort" in response_text:
            yield _TOOLS_WITHOUT_THINKING
        limit_is_ours = "max_tokens" not in self._extra | request.options
        if "max_completion_tokens" in response_text or (
            "max_tokens" in response_text and limit_is_ours
        ):
            yield _RENAME_LIMIT
            yield from ["max_tokens"] if limit_is_ours else []
        shape = _shape_of(request)
        if shape and re.search(
            "schema|response.?format|output.?format", response_text, re.IGNORECASE
        ):
            yield from (_any_json_for(shape), "response_format")
        if "reasoning_effort" in response_text:
            yield _LOW_EFFORT
        yield from (field for field in body if field in response_text)
        # A model that must think, or cannot, is refused in many words, few of which name the field.
        if self.thinks and request.answer_tokens:
            yield from (_LOW_EFFORT, "reasoning_effort")


def _shape_of(request: ChatRequest) -> Json | None:
    shape: Json | None = request.preferences.get("response_format", {}).get("json_schema")
    return shape


def _any_json_for(shape: Json) -> str:
    """One schema that is refused must not cost the others theirs."""
    return f"any JSON for the schema {shape['name']}"


def _amended(message: Json, workarounds: Workarounds) -> Json:
    if message["role"] != "assistant":
        return message
    if _FILL_REASONING in workarounds:
        message.setdefault("reasoning_content", "")
    if _SIGN_CALLS in workarounds and (calls := message.get("tool_calls")):
        calls[0] = {"extra_content": _STAND_IN} | calls[0]
    if _PLAIN_MESSAGES in workarounds:
        message = _plain(message)
        if "tool_calls" in message:
            message["tool_calls"] = list(map(_plain, message["tool_calls"]))
    return message


def _plain(sent: Json) -> Json:
    return {field: value for field, value in sent.items() if field not in PROVIDER_FIELDS}
