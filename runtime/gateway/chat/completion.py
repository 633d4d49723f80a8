"""A reply in OpenAI's shapes: whole, or as the chunks of a stream."""

import json
import time
from collections.abc import Iterator

from nca.memory_store.log import new_id
from nca.runtime.models.chat import Delta, Json, Usage


class Completion:
    def __init__(self, model: str, *, usage_chunk: bool) -> None:
        self._head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": model}
        self._usage_chunk = usage_chunk
        self._begun = False
        self._text = ""
        self._calls: list[Json] = []
        # The model's index for a call, and ours.
        self._places: dict[object, int] = {}
        self._finish_reason = "stop"
        self._usage = Usage()

    def add(self, delta: Delta) -> list[str]:
        """The chunks that tell a stream's reader of it."""
        self._text += delta.text
        self._usage = delta.usage or self._usage
        if delta.finish_reason in ("length", "content_filter"):
            self._finish_reason = delta.finish_reason
        calls = [self._merged(call) for call in delta.tool_calls]
        news = {"content": delta.text, "tool_calls": calls}
        news = {name: value for name, value in news.items() if value}
        return [*self._opening(), self._chunk(news)] if news else []

    def last_chunks(self) -> Iterator[str]:
        yield from self._opening()
        yield self._chunk({}, self._finish())
        if self._usage_chunk:
            yield self._json("chat.completion.chunk", choices=[], usage=self._counts())
        yield "[DONE]"

    def whole(self) -> str:
        message: Json = {"role": "assistant", "content": self._text, "refusal": None}
        if self._calls:
            message |= {"content": self._text or None, "tool_calls": self._calls}
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": self._finish()}
        return self._json("chat.completion", choices=[choice], usage=self._counts())

    def _merged(self, piece: Json) -> Json:
        """Servers repeat a call's id and name, leave out the id, or give every call index 0."""
        function = piece.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        place, id = self._places.get(piece["index"]), piece.get("id")
        if place is None or (id and name and id != self._calls[place]["id"]):
            place = self._places[piece["index"]] = len(self._calls)
            call = {"id": id or f"call_{new_id()}", "type": "function"}
            self._calls.append(call | {"function": {"name": name, "arguments": arguments}})
            return call | {"index": place, "function": {"name": name, "arguments": arguments}}
        known = self._calls[place]["function"]
        more = {"arguments": arguments} | ({"name": name} if name and name != known["name"] else {})
        for part, text in more.items():
            known[part] += text
        return {"index": place, "function": more}

    def _opening(self) -> list[str]:
        first, self._begun = not self._begun, True
        return [self._chunk({"role": "assistant", "content": ""})] if first else []

    def _finish(self) -> str:
        called = self._calls and self._finish_reason == "stop"
        return "tool_calls" if called else self._finish_reason

    def _counts(self) -> Json:
        usage = self._usage
        return {
            "prompt_tokens": usage.prompt_tokens,
            "completion_tokens": usage.completion_tokens,
            "total_tokens": usage.prompt_tokens + usage.completion_tokens,
            "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        }

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        usage = {"usage": None} if self._usage_chunk else {}
        return self._json("chat.completion.chunk", choices=[choice], **usage)

    def _json(self, kind: str, **fields: object) -> str:
        return json.dumps(self._head | {"object": kind} | fields)
