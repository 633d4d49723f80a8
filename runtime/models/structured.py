"""Asking the light model for a typed answer."""

from collections.abc import Awaitable, Callable

from nca.configs import wording
from nca.memory_store.knowledge.answers import read_answer
from nca.memory_store.knowledge.ask import Shape
from nca.runtime.models.chat import ChatMessage, ChatRequest, json_schema_format

# Most calls are short. A shape bounds its own strings and lists, so this is a backstop.
MAX_TOKENS = 400


class Asker:
    """The `Ask` of the subminds' contract, over any way of sending a request."""

    def __init__(self, send: Callable[[ChatRequest], Awaitable[str]]) -> None:
        self._send = send

    async def __call__(
        self, prompt: str, shape: type[Shape], tokens: int = MAX_TOKENS, /, **values: object
    ) -> Shape:
        """`tokens` is for the answer alone. Any error but `UnreadableAnswerError`: none came."""
        response_format = json_schema_format(prompt, shape.model_json_schema())
        request = ChatRequest(
            messages=(
                ChatMessage(role="system", content=wording(prompt, "system")),
                ChatMessage(role="user", content=wording(prompt, "user", **values)),
            ),
            preferences={"response_format": response_format, "temperature": 0},
            answer_tokens=tokens,
            purpose=prompt,
        )
        return read_answer(prompt, shape, await self._send(request))
