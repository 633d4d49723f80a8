"""Asking the light model for a typed answer, and reading whatever it sends back."""

import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pydantic_core import from_json

from nca.configs import wording
from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import encodable
from nca.runtime.models.chat import ChatMessage, ChatRequest, Json, json_schema_format
from nca.subminds.contract import Shape

# Background calls stay short. A shape bounds its own strings and lists, so this is a backstop.
MAX_TOKENS = 400

_THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)


class UnreadableAnswerError(UnavailableError):
    """The model answered, but not in the shape that was asked for."""


def json_object_in(output: str) -> Json:
    """The first object, be it fenced, after thinking or prose, or cut short. Else empty."""
    text = _THINKING.sub("", encodable(output))
    if "{" in text:
        with suppress(ValueError):
            return dict(from_json(text[text.index("{") :], allow_partial="trailing-strings"))
    return {}


class Asker:
    """The `Ask` of the subminds' contract, over any way of sending a request."""

    def __init__(self, send: Callable[[ChatRequest], Awaitable[str]]) -> None:
        self._send = send

    async def __call__(self, prompt: str, shape: type[Shape], /, **values: object) -> Shape:
        request = ChatRequest(
            messages=(
                ChatMessage(role="system", content=wording(prompt, "system")),
                ChatMessage(role="user", content=wording(prompt, "user", **values)),
            ),
            preferences={
                "response_format": json_schema_format(prompt, shape.model_json_schema()),
                "max_tokens": MAX_TOKENS,
                "temperature": 0,
            },
        )
        answer = json_object_in(await self._send(request))
        try:
            return shape.model_validate(
                {k: v for k, v in answer.items() if k in shape.model_fields}
            )
        except ValueError:
            raise UnreadableAnswerError(
                f"The model's answer to {prompt!r} was unreadable."
            ) from None
