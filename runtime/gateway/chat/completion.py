"""A reply in OpenAI's shapes: whole, or as the chunks of a stream."""

import time
from collections.abc import Iterator

from nca.memory_store.storage.ids import new_id
from nca.runtime.executive.tools.calls import StreamedCalls
from nca.runtime.models import fast_json
from nca.runtime.models.chat import Delta, Json, Usage


class Completion:
    def __init__(self, model: str, *, usage_chunk: bool) -> None:
        self._head = {"id": f"chatcmpl-{new_id()}", "created": int(time.time()), "model": model}
        self._usage_chunk = usage_chunk
        self._begun = False
        self._text = ""
        self._calls = StreamedCalls()
        self._finish_reason = "stop"
        self._usage = Usage()

    def add(self, delta: Delta) -> list[str]:
        """The chunks that tell a stream's reader of it."""
        self._text += delta.text
        self._usage = delta.usage or self._usage
        if delta.finish_reason in ("length", "content_filter"):
            self._finish_reason = delta.finish_reason
        self._calls.provider_fields |= delta.provider_fields
        calls = [self._calls.add(call) for call in delta.tool_calls]
        news = {"content": delta.text, "tool_calls": calls} | delta.provider_fields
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
        if self._calls.whole:
            message |= {"content": self._text or None, "tool_calls": self._calls.whole}
            message |= self._calls.provider_fields
        choice = {"index": 0, "message": message, "logprobs": None, "finish_reason": self._finish()}
        return self._json("chat.completion", choices=[choice], usage=self._counts())

    def _opening(self) -> list[str]:
        first, self._begun = not self._begun, True
        return [self._chunk({"role": "assistant", "content": ""})] if first else []

    def _finish(self) -> str:
        called = self._calls.whole and self._finish_reason == "stop"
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
        return fast_json.dumps(self._head | {"object": kind} | fields)
