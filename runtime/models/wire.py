"""Chat messages and deltas as they travel over HTTP."""

import re

from nca.memory_store.records import encodable
from nca.runtime.models.chat import ChatMessage, Delta, Json, Usage

# Servers tokenize the rendered template as one string, so these would act as real turn markers.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|/?s>|/?(?:bos|eos|start_of_turn|end_of_turn|tool_call|tool_response)>|</?SYS>>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\])"
)
_ZERO_WIDTH_SPACE = "\u200b"


def inert(text: str) -> str:
    """The same text to a reader, with nothing in it that a tokenizer takes for a command."""
    return _CONTROL_TOKEN.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", encodable(text).replace("\0", " "))


def to_wire(message: ChatMessage) -> Json:
    text = inert(message.content)
    wire: Json = {"role": message.role, "content": text}
    if message.attachments:
        wire["content"] = [*message.attachments, {"type": "text", "text": text}]
    if message.tool_calls:
        wire |= {"content": text or None, "tool_calls": list(message.tool_calls)}
    if message.tool_call_id:
        wire["tool_call_id"] = message.tool_call_id
    return wire


def from_wire(chunk: Json) -> Delta:
    """From a streamed chunk, or from a whole reply."""
    choice = (chunk.get("choices") or [{}])[0]
    said = choice.get("delta") or choice.get("message") or {}
    return Delta(
        text=encodable(said.get("content") or said.get("refusal") or ""),
        reasoning=encodable(said.get("reasoning_content") or said.get("reasoning") or ""),
        tool_calls=tuple(
            {"index": index} | call for index, call in enumerate(said.get("tool_calls") or ())
        ),
        finish_reason=choice.get("finish_reason"),
        usage=_usage(chunk["usage"]) if chunk.get("usage") else None,
    )


def _usage(usage: Json) -> Usage:
    return Usage(
        prompt_tokens=usage.get("prompt_tokens") or 0,
        completion_tokens=usage.get("completion_tokens") or 0,
        cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
    )
