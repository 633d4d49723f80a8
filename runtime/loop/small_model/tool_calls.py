"""Tool calls for the embedded model, whose chat template may know nothing of tools.

It is first asked only which calls to make, in the form that small models are trained on and under
a schema, so a call is always well formed. When it wants none, it speaks with no tools in view.
"""

import json
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing

import structlog

from nca.configs import wording
from nca.memory_store.text.excerpts import clipped, one_line
from nca.memory_store.workspace.items import Call
from nca.runtime.executive.tools.calls import arguments_of, as_sent, call_in, is_same
from nca.runtime.loop.budget import alternating
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, Json, Reasoner

DESCRIPTION_CHARACTERS = 160
CALL_TOKENS = 400
MOST_CALLS = 3
_TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")

logger = structlog.get_logger()


async def speak_with_tools(reasoner: Reasoner, request: ChatRequest) -> AsyncGenerator[Delta]:
    """As a server that has tools would answer."""
    if calls := await _wanted(reasoner, request):
        sent = tuple(as_sent(call) | {"index": index} for index, call in enumerate(calls))
        yield Delta(tool_calls=sent, finish_reason="tool_calls")
        return
    options = {
        field: value for field, value in request.options.items() if field not in _TOOL_FIELDS
    }
    messages = alternating(list(_in_prose(request.messages)))
    plain = request.model_copy(update={"messages": messages, "options": options})
    async with aclosing(reasoner.speak(plain)) as deltas:
        async for delta in deltas:
            yield delta


async def _wanted(reasoner: Reasoner, request: ChatRequest) -> list[Call]:
    choice = request.options.get("tool_choice")
    if not (tools := _allowed(request.options.get("tools", ()), choice)):
        return []
    must_call = choice == "required" or isinstance(choice, dict)
    shape = {"name": "tool_calls", "schema": _schema(tools, fewest=int(must_call))}
    asking = ChatRequest(
        messages=alternating([_opening(tools), *_as_calls(request.messages)]),
        preferences={"max_tokens": CALL_TOKENS, "temperature": 0},
        options={"response_format": {"type": "json_schema", "json_schema": shape}},
        purpose="tool_choice",
    )
    async with aclosing(reasoner.speak(asking)) as deltas:
        calls = _calls_in("".join([delta.text async for delta in deltas]))
    # A small model says a call again when it means that it has finished.
    made = [] if must_call else _made_for_the_request(request.messages)
    return [call for call in calls if not any(is_same(call, other) for other in made)]


def _allowed(offered: Sequence[Json], choice: str | Json | None) -> list[Json]:
    functions = (tool.get("function") for tool in offered)
    tools = [f for f in functions if isinstance(f, dict) and isinstance(f.get("name"), str)]
    if isinstance(choice, dict):
        return [f for f in tools if f["name"] == (choice.get("function") or {}).get("name")]
    return [] if choice == "none" else tools


def _schema(tools: Sequence[Json], fewest: int) -> Json:
    calls = [
        {
            "type": "object",
            "properties": {"name": {"const": tool["name"]}, "arguments": _parameters(tool)},
            "required": ["name", "arguments"],
        }
        for tool in tools
    ]
    schema = {
        "type": "array",
        "items": {"anyOf": calls},
        "minItems": fewest,
        "maxItems": MOST_CALLS,
    }
    # A `$ref` in a tool's own schema is read from the root.
    for group in ("$defs", "definitions"):
        if shared := {k: v for tool in tools for k, v in _parameters(tool).get(group, {}).items()}:
            schema[group] = shared
    return schema


def _parameters(tool: Json) -> Json:
    return tool.get("parameters") or {"type": "object", "properties": {}}


def _calls_in(answer: str) -> list[Call]:
    try:
        asked = [(one["name"], one["arguments"]) for one in json.loads(answer)]
    except (ValueError, TypeError, KeyError):  # half of a call must not be run
        logger.warning("tool_calls_cut_short")
        return []
    calls = (
        Call(tool=name, arguments=json.dumps(given, ensure_ascii=False)) for name, given in asked
    )
    return list(dict.fromkeys(calls))


def _made_for_the_request(messages: Sequence[ChatMessage]) -> list[Call]:
    asked = max((place for place, one in enumerate(messages) if one.role == "user"), default=0)
    return [call_in(sent) for message in messages[asked:] for sent in message.tool_calls]


def _opening(tools: Sequence[Json]) -> ChatMessage:
    """The same in every turn, so that it stays in the prefix cache."""
    described = [
        {
            "name": tool["name"],
            "description": clipped(
                one_line(str(tool.get("description") or "")), DESCRIPTION_CHARACTERS
            ),
            "parameters": list(_parameters(tool).get("properties") or ()),
        }
        for tool in tools
    ]
    listed = json.dumps(described, ensure_ascii=False)
    return ChatMessage(role="system", content=wording("tools", "choose", tools=listed))


def _as_calls(messages: Sequence[ChatMessage]) -> Iterator[ChatMessage]:
    for message in messages:
        if message.tool_calls:
            calls = map(call_in, message.tool_calls)
            made = [{"name": call.tool, "arguments": arguments_of(call)} for call in calls]
            yield ChatMessage(role="assistant", content=json.dumps(made, ensure_ascii=False))
        elif message.role == "tool":
            yield ChatMessage(
                role="user", content=wording("tools", "gave", result=_fenced(message))
            )
        elif message.role != "system" and message.content:
            yield message


def _in_prose(messages: Sequence[ChatMessage]) -> Iterator[ChatMessage]:
    calls: dict[str | None, Call] = {}
    for message in messages:
        calls |= {sent["id"]: call_in(sent) for sent in message.tool_calls}
        if call := calls.get(message.tool_call_id):
            result = wording("tools", "result", **dict(call), result=_fenced(message))
            yield ChatMessage(role="user", content=result)
        elif message.content:
            yield message.model_copy(update={"tool_calls": ()})
    if messages[-1].role == "tool":
        yield ChatMessage(role="user", content=wording("tools", "conclude"))


def _fenced(result: ChatMessage) -> str:
    return json.dumps(result.content, ensure_ascii=False)
