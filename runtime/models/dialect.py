"""A request's body as one model takes it.

Servers differ in the fields that they accept, and change faster than any table of them. So a
refusal is met with a concession, and a concession that works is made from then on.
"""

import json
import re
from collections.abc import Iterator

import structlog

from nca.configs import wording
from nca.memory_store.knowledge.schemas import portable
from nca.runtime.models.chat import ChatRequest, Json
from nca.runtime.models.wire import PROVIDER_FIELDS, to_wire

# Added to an answer's allowance, for a model whose thinking counts against the limit.
THINKING_TOKENS = 8192
OVERFLOW = re.compile(r"context[ _](?:length|size|window)|prompt is too long", re.IGNORECASE)

# A concession is the name of a field to leave out, or one of these.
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

Concessions = frozenset[str]

logger = structlog.get_logger()


class Dialect:
    """`is_ours` is a server that NCA runs, which holds its model to any schema by a grammar."""

    def __init__(self, name: str, extra: Json, *, is_ours: bool) -> None:
        self.conceded: Concessions = frozenset()
        self.thinks = False
        # Whether the server fills in a chat template, whose switch turns thinking off.
        self.has_template = is_ours
        self._name = name
        self._extra = extra
        self._is_ours = is_ours

    def body(self, request: ChatRequest, conceded: Concessions, room: int | None = None) -> Json:
        """`room` is the most that an answer may take, if the server does not see to that."""
        ours = self._preferred(request, conceded, room)
        body = {k: v for k, v in ours.items() if k not in conceded} | self._extra | request.options
        if _RENAME_LIMIT in conceded and "max_tokens" in body:
            body.setdefault("max_completion_tokens", body.pop("max_tokens"))
        messages = [_amended(to_wire(message), conceded) for message in request.messages]
        if request.answer_tokens and not self._is_ours and (shape := _shape_of(request)):
            # Some servers ignore a schema, and the others are not sent its bounds.
            schema = json.dumps(shape["schema"], ensure_ascii=False, separators=(",", ":"))
            messages[0]["content"] += "\n\n" + wording("schema", "follow", schema=schema)
        return body | {"model": self._name, "messages": messages, "stream": True}

    def conceding(
        self, request: ChatRequest, conceded: Concessions, complaint: str
    ) -> Concessions | None:
        """With one more that changes the body. None when there is nothing left to try."""
        refused = self.body(request, conceded)
        for concession in self._remedies(request, refused, complaint):
            if self.body(request, more := conceded | {concession}) != refused:
                return more
        return None

    def learn(self, conceded: Concessions) -> None:
        """Only once a call has gone through, or one bad request would cost every later one."""
        if new := conceded - self.conceded - {_NO_LIMIT}:
            logger.warning("model_refused_fields", model=self._name, conceded=sorted(new))
            self.conceded |= new

    def _preferred(self, request: ChatRequest, conceded: Concessions, room: int | None) -> Json:
        wanted: Json = {"stream_options": {"include_usage": True}}
        if request.answer_tokens:
            limit = request.answer_tokens + (THINKING_TOKENS if self.thinks else 0)
            wanted["max_tokens"] = min(limit, room or limit)
            if self.thinks and self.has_template:
                wanted["chat_template_kwargs"] = {"enable_thinking": False}
            elif self.thinks:
                wanted["reasoning_effort"] = "low" if _LOW_EFFORT in conceded else "none"
        if _TOOLS_WITHOUT_THINKING in conceded and "tools" in request.options:
            wanted["reasoning_effort"] = "none"
        wanted |= request.preferences
        if _NO_LIMIT in conceded:
            wanted.pop("max_tokens", None)
        if (shape := _shape_of(request)) and not self._is_ours:
            shape = shape | {"schema": portable(shape["schema"])}
            wanted["response_format"] = (
                {"type": "json_object"}
                if _any_json_for(shape) in conceded
                else {"type": "json_schema", "json_schema": shape}
            )
        return wanted

    def _remedies(self, request: ChatRequest, body: Json, complaint: str) -> Iterator[str]:
        """The likeliest first."""
        if OVERFLOW.search(complaint):
            yield _NO_LIMIT
            return
        if "thought_signature" in complaint:
            yield _SIGN_CALLS
        if "reasoning_content" in complaint:
            yield _FILL_REASONING
        if any(re.search(rf"\b{field}\b", complaint) for field in PROVIDER_FIELDS):
            yield _PLAIN_MESSAGES
        if "tools" in complaint and "reasoning_effort" in complaint:
            yield _TOOLS_WITHOUT_THINKING
        is_ours = "max_tokens" not in self._extra | request.options
        if "max_completion_tokens" in complaint or ("max_tokens" in complaint and is_ours):
            yield _RENAME_LIMIT
            yield from ["max_tokens"] if is_ours else []
        shape = _shape_of(request)
        if shape and re.search("schema|response.?format|output.?format", complaint, re.IGNORECASE):
            yield from (_any_json_for(shape), "response_format")
        if "reasoning_effort" in complaint:
            yield _LOW_EFFORT
        yield from (field for field in body if field in complaint)
        # A model that must think, or cannot, is refused in many words, few of which name the field.
        if self.thinks and request.answer_tokens:
            yield from (_LOW_EFFORT, "reasoning_effort")


def _shape_of(request: ChatRequest) -> Json | None:
    shape: Json | None = request.preferences.get("response_format", {}).get("json_schema")
    return shape


def _any_json_for(shape: Json) -> str:
    """One schema that is refused must not cost the others theirs."""
    return f"any JSON for the schema {shape['name']}"


def _amended(message: Json, conceded: Concessions) -> Json:
    if message["role"] != "assistant":
        return message
    if _FILL_REASONING in conceded:
        message.setdefault("reasoning_content", "")
    if _SIGN_CALLS in conceded and (calls := message.get("tool_calls")):
        calls[0] = {"extra_content": _STAND_IN} | calls[0]
    if _PLAIN_MESSAGES in conceded:
        message = _plain(message)
        if "tool_calls" in message:
            message["tool_calls"] = list(map(_plain, message["tool_calls"]))
    return message


def _plain(sent: Json) -> Json:
    return {field: value for field, value in sent.items() if field not in PROVIDER_FIELDS}
