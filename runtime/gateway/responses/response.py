"""A reply as a response: whole, or as the events of a stream."""

import itertools
import time

from nca.memory_store.storage.ids import new_id
from nca.runtime.executive.tools.calls import StreamedCalls
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.http.replies import event
from nca.runtime.gateway.responses.items import packed
from nca.runtime.gateway.responses.request import ResponseRequest
from nca.runtime.models import fast_json
from nca.runtime.models.chat import Delta, Json, Usage
from nca.runtime.models.remote.wire import PROVIDER_FIELDS

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}


class ResponseWriter:
    """Speech is told as it comes. Calls follow it whole, as the gate lets them through."""

    def __init__(self, request: ResponseRequest, id: str) -> None:
        self.id = id
        self.output: list[Json] = []
        self._request = request
        self._created = int(time.time())
        self._numbers = itertools.count()
        self._message_id = f"msg_{new_id()}"
        self._text = ""
        self._calls = StreamedCalls()
        self._usage = Usage()
        self._incomplete: str | None = None

    def opening(self) -> list[str]:
        begun = self._response("in_progress") | {"usage": None}
        return [self._event(kind, response=begun) for kind in ("created", "in_progress")]

    def add(self, delta: Delta) -> list[str]:
        self._calls.hear(delta)
        self._usage = delta.usage or self._usage
        self._incomplete = _INCOMPLETE.get(delta.finish_reason or "", self._incomplete)
        if not delta.text:
            return []
        events = [] if self._text else self._begin_message()
        self._text += delta.text
        return [*events, self._of_the_text("output_text.delta", delta=delta.text, logprobs=[])]

    def closing(self) -> list[str]:
        events = self._end_message() if self._text else []
        if fields := self._provider_fields():
            item = {"type": "reasoning", "id": f"rs_{new_id()}", "summary": []}
            item["encrypted_content"] = packed(fields)
            events += [self._added(item), self._done(item)]
        for call in self._calls.whole:
            events += self._call(call)
        return [*events, self._event(self._status, response=self._response(self._status))]

    def failure(self, error: RefusedError) -> str:
        problem = {"code": "server_error", "message": str(error)}
        return self._event("failed", response=self._response("failed") | {"error": problem})

    def whole(self) -> str:
        """After `closing`."""
        return fast_json.dumps(self._response(self._status))

    @property
    def _status(self) -> str:
        return "incomplete" if self._incomplete else "completed"

    def _begin_message(self) -> list[str]:
        return [
            self._added(self._message("in_progress", [])),
            self._of_the_text("content_part.added", part=self._part()),
        ]

    def _end_message(self) -> list[str]:
        return [
            self._of_the_text("output_text.done", text=self._text, logprobs=[]),
            self._of_the_text("content_part.done", part=self._part()),
            self._done(self._message(self._status, [self._part()])),
        ]

    def _call(self, call: Json) -> list[str]:
        name, arguments = call["function"]["name"], call["function"]["arguments"]
        item = {
            "type": "function_call",
            "id": f"fc_{new_id()}",
            "call_id": call["id"],
            "name": name,
        }
        place = {"item_id": item["id"], "output_index": len(self.output)}
        return [
            self._added(item | {"arguments": "", "status": "in_progress"}),
            self._event("function_call_arguments.delta", **place, delta=arguments),
            self._event("function_call_arguments.done", **place, name=name, arguments=arguments),
            self._done(item | {"arguments": arguments, "status": "completed"}),
        ]

    def _provider_fields(self) -> dict[str, Json]:
        holders = {"": self._calls.provider_fields} | {c["id"]: c for c in self._calls.whole}
        return {
            id: fields
            for id, holder in holders.items()
            if (fields := {name: holder[name] for name in PROVIDER_FIELDS if name in holder})
        }

    def _message(self, status: str, content: list[Json]) -> Json:
        head = {"type": "message", "id": self._message_id, "role": "assistant"}
        return {**head, "status": status, "content": content}

    def _part(self) -> Json:
        return {"type": "output_text", "text": self._text, "annotations": [], "logprobs": []}

    def _added(self, item: Json) -> str:
        return self._event("output_item.added", output_index=len(self.output), item=item)

    def _done(self, item: Json) -> str:
        self.output.append(item)
        return self._event("output_item.done", output_index=len(self.output) - 1, item=item)

    def _of_the_text(self, kind: str, **fields: object) -> str:
        return self._event(
            kind, item_id=self._message_id, output_index=0, content_index=0, **fields
        )

    def _event(self, kind: str, **fields: object) -> str:
        data = {"type": f"response.{kind}", "sequence_number": next(self._numbers), **fields}
        return event(fast_json.dumps(data), f"response.{kind}")

    def _response(self, status: str) -> Json:
        request, usage = self._request, self._usage
        more = request.model_extra or {}
        return {
            "id": self.id,
            "object": "response",
            "created_at": self._created,
            "status": status,
            "error": None,
            "incomplete_details": self._incomplete and {"reason": self._incomplete},
            "model": request.model,
            "output": self.output,
            "instructions": request.instructions,
            "previous_response_id": request.previous_response_id,
            "max_output_tokens": request.max_output_tokens,
            "store": request.store,
            "text": {"format": request.text.format or {"type": "text"}},
            "tools": request.tools,
            "tool_choice": request.tool_choice or "auto",
            "parallel_tool_calls": more.get("parallel_tool_calls", True),
            "temperature": more.get("temperature"),
            "top_p": more.get("top_p"),
            "metadata": more.get("metadata", {}),
            "usage": {
                "input_tokens": usage.prompt_tokens,
                "input_tokens_details": {
                    "cached_tokens": usage.cached_tokens,
                    "cache_write_tokens": 0,
                },
                "output_tokens": usage.completion_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": usage.prompt_tokens + usage.completion_tokens,
            },
        }
