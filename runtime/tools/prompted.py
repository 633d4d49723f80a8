"""Tool calls for the embedded model, whose chat template may know nothing of tools.

Its choice of tool and its arguments are each held to a schema, so a call is always well formed.
"""

import json
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from nca.configs import wording
from nca.memory_store.language.excerpts import clipped, one_line
from nca.memory_store.working.items import Call
from nca.runtime.loop.budget import alternating
from nca.runtime.loop.ports import Reasoner
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, Json
from nca.runtime.models.structured import json_object_in
from nca.runtime.tools.calls import as_sent, call_in

NO_TOOL = "none"
DESCRIPTION_CHARACTERS = 160
ARGUMENT_TOKENS = 300
_TOOL_FIELDS = ("tools", "tool_choice", "parallel_tool_calls")


async def speak_with_tools(reasoner: Reasoner, request: ChatRequest) -> AsyncGenerator[Delta]:
    """As a server that has tools would answer."""
    offered = (tool.get("function") for tool in request.options.get("tools", ()))
    tools = {
        f["name"]: f for f in offered if isinstance(f, dict) and isinstance(f.get("name"), str)
    }
    messages = _in_prose(request.messages, tools)
    if name := await _chosen(reasoner, messages, tools, request.options.get("tool_choice")):
        schema = tools[name].get("parameters") or {"type": "object", "properties": {}}
        asked = wording("tools", "ask_arguments", tool=name)
        arguments = await _answer(reasoner, messages, asked, schema)
        call = Call(tool=name, arguments=json.dumps(arguments, ensure_ascii=False))
        yield Delta(tool_calls=(as_sent(call) | {"index": 0},), finish_reason="tool_calls")
        return
    options = {
        field: value for field, value in request.options.items() if field not in _TOOL_FIELDS
    }
    plain = request.model_copy(update={"messages": messages, "options": options})
    async with aclosing(reasoner.speak(plain)) as deltas:
        async for delta in deltas:
            yield delta


async def _chosen(
    reasoner: Reasoner, messages: Sequence[ChatMessage], tools: Json, choice: str | Json | None
) -> str | None:
    if isinstance(choice, dict):
        named = (choice.get("function") or {}).get("name")
        return str(named) if named in tools else None
    if choice == "none" or not tools:
        return None
    names = [*tools, *([] if choice == "required" else [NO_TOOL])]
    schema = {"type": "object", "properties": {"tool": {"enum": names}}, "required": ["tool"]}
    name = (await _answer(reasoner, messages, wording("tools", "ask_tool"), schema)).get("tool")
    return name if isinstance(name, str) and name in tools else None


async def _answer(
    reasoner: Reasoner, messages: Sequence[ChatMessage], question: str, schema: Json
) -> Json:
    shape = {"type": "json_schema", "json_schema": {"name": "tool_call", "schema": schema}}
    request = ChatRequest(
        messages=alternating([*messages, ChatMessage(role="user", content=question)]),
        preferences={"max_tokens": ARGUMENT_TOKENS, "temperature": 0},
        options={"response_format": shape},
    )
    async with aclosing(reasoner.speak(request)) as deltas:
        return json_object_in("".join([delta.text async for delta in deltas]))


def _in_prose(messages: Sequence[ChatMessage], tools: Json) -> tuple[ChatMessage, ...]:
    listed = "\n".join(map(_signature, tools.values()))
    system = [ChatMessage(role="system", content=wording("tools", "listed", tools=listed))]
    calls = {sent["id"]: call_in(sent) for message in messages for sent in message.tool_calls}
    told = []
    for message in messages:
        if call := calls.get(message.tool_call_id):
            result = wording(
                "tools",
                "result",
                **dict(call),
                result=json.dumps(message.content, ensure_ascii=False),
            )
            told.append(ChatMessage(role="user", content=result))
        elif message.content:
            told.append(message.model_copy(update={"tool_calls": ()}))
    return alternating([*told[:1], *(system if tools else []), *told[1:]])


def _signature(function: Json) -> str:
    names = ", ".join((function.get("parameters") or {}).get("properties") or ())
    about = clipped(one_line(str(function.get("description") or "")), DESCRIPTION_CHARACTERS)
    return f"- {function['name']}({names}): {about}"
