"""Chat messages and deltas as they travel over HTTP."""

import re
from typing import Any

from nca.memory_store.records import encodable
from nca.runtime.models.chat import ChatMessage, Delta, Json, Usage

# Servers tokenize the rendered template as one string, so these would act as real turn markers.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜]|/?s>|/?(?:bos|eos|start_of_turn|end_of_turn|tool_call|tool_response)>|</?SYS>>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\])"
)
_ZERO_WIDTH_SPACE = "\u200b"
_THINKING_TAG = re.compile(r"<(/?)think(?:ing)?>")
_TAG_CHARACTERS = len("</thinking>")
_REASONING_TEXTS = ("reasoning_content", "reasoning")
# What providers send beside a reply or a tool call, and want back with its results.
PROVIDER_FIELDS = (*_REASONING_TEXTS, "reasoning_details", "extra_content")


def inert(text: str) -> str:
    """The same text to a reader, with nothing in it that a tokenizer takes for a command."""
    return _CONTROL_TOKEN.sub(rf"\g<0>{_ZERO_WIDTH_SPACE}", encodable(text).replace("\0", " "))


def to_wire(message: ChatMessage) -> Json:
    text = inert(message.content)
    wire: Json = message.provider_fields | {"role": message.role, "content": text}
    if message.attachments:
        wire["content"] = [*message.attachments, {"type": "text", "text": text}]
    if message.tool_calls:
        wire |= {"content": text or None, "tool_calls": list(message.tool_calls)}
    if message.tool_call_id:
        wire["tool_call_id"] = message.tool_call_id
    return wire


class ReplyReader:
    """Reads one reply, from its streamed chunks or whole. Separate thinking is never its text."""

    def __init__(self) -> None:
        self.has_thought = False
        self.is_finished = False
        # Whether the latest chunk brought the answer nearer. Thinking may go on for ever.
        self.is_advancing = False
        self._has_called = False
        self._is_thinking_aloud = False
        self._latest = ""
        self._fields: Json = {}

    @property
    def provider_fields(self) -> Json:
        """They are wanted back only during tool use."""
        return self._fields if self._has_called else {}

    def read(self, chunk: Json) -> Delta:
        choice = (chunk.get("choices") or [{}])[0]
        said = choice.get("delta") or choice.get("message") or {}
        content = said.get("content")
        text = encodable(_text_of(content) or said.get("refusal") or "")
        thought = said.get("reasoning_content") or said.get("reasoning") or _thinking_in(content)
        calls = tuple({"index": i} | call for i, call in enumerate(said.get("tool_calls") or ()))
        self._keep_fields(said)
        self._follow_tags(text)
        reason, usage = choice.get("finish_reason"), chunk.get("usage")
        hidden = usage and _detail(usage, "completion", "reasoning_tokens")
        self.has_thought |= bool(thought or hidden)
        self.is_finished |= reason is not None
        self._has_called |= bool(calls)
        is_speech = bool(text.strip()) and not self._is_thinking_aloud
        self.is_advancing = bool(is_speech or calls or reason or "prompt_progress" in chunk)
        return Delta(
            text=text,
            reasoning=encodable(thought),
            tool_calls=calls,
            # Mistral has a word of its own for a full window.
            finish_reason="length" if reason == "model_length" else reason,
            usage=_usage(usage) if usage else None,
        )

    def _keep_fields(self, said: Json) -> None:
        for field in _REASONING_TEXTS:
            if isinstance(text := said.get(field), str) and text:
                self._fields[field] = self._fields.get(field, "") + encodable(text)
        for piece in said.get("reasoning_details") or ():
            _join_detail(self._fields.setdefault("reasoning_details", []), piece)
        if extra := said.get("extra_content"):
            self._fields["extra_content"] = extra

    def _follow_tags(self, text: str) -> None:
        """A tag may be split between chunks, and only one that opens the reply begins thinking."""
        is_opening = len(self._latest.lstrip()) < _TAG_CHARACTERS
        self._latest = (self._latest if is_opening else self._latest[-_TAG_CHARACTERS:]) + text
        for tag in _THINKING_TAG.finditer(self._latest):
            if tag[1] or (is_opening and not self._latest[: tag.start()].strip()):
                self._is_thinking_aloud, self.has_thought = not tag[1], True


def _text_of(content: Any) -> Any:
    """Mistral's content may be a list of parts."""
    if not isinstance(content, list):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _thinking_in(content: Any) -> str:
    parts = content if isinstance(content, list) else ()
    return "".join(_text_of(part["thinking"]) for part in parts if part.get("type") == "thinking")


def _join_detail(details: list[Json], piece: Json) -> None:
    """OpenRouter streams a block of reasoning in pieces, and its signature last."""
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
    last = details[-1] if details else {}
    if field and all(last.get(key) == piece.get(key) for key in ("type", "index")):
        whole = (last.get(field) or "") + (piece.get(field) or "")
        last |= {key: value for key, value in piece.items() if value} | {field: whole}
    else:
        details.append(dict(piece))


def _usage(usage: Json) -> Usage:
    read = usage.get("prompt_tokens") or 0
    # Gemini counts thinking only in the total, and bills it as output.
    written = max(usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read)
    cached = _detail(usage, "prompt", "cached_tokens")
    return Usage(prompt_tokens=read, completion_tokens=written, cached_tokens=cached)


def _detail(usage: Json, side: str, count: str) -> int:
    return (usage.get(f"{side}_tokens_details") or {}).get(count) or 0
