"""Asking the light model for a typed answer, and reading whatever it sends back."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from pydantic_core import from_json

from nca.configs import wording
from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import encodable
from nca.runtime.models.chat import ChatMessage, ChatRequest, Json, json_schema_format
from nca.runtime.models.schemas import conformed
from nca.runtime.models.wire import without_thinking
from nca.subminds.contract import Shape

# Most calls are short. A shape bounds its own strings and lists, so this is a backstop.
MAX_TOKENS = 400


class UnreadableAnswerError(UnavailableError):
    """The model answered, but not in the shape that was asked for."""


class CutShortError(UnreadableAnswerError):
    """The answer ran out of room before it was whole. Asking for less may do."""


def json_object_in(output: str) -> Json:
    """The first object, be it fenced, after thinking or prose, or cut short. Else empty."""
    text = without_thinking(encodable(output))
    if "{" in text:
        with suppress(ValueError):
            return dict(from_json(text[text.index("{") :], allow_partial="trailing-strings"))
    return {}


class Asker:
    """The `Ask` of the subminds' contract, over any way of sending a request."""

    def __init__(self, send: Callable[[ChatRequest], Awaitable[str]]) -> None:
        self._send = send

    async def __call__(
        self, prompt: str, shape: type[Shape], tokens: int = MAX_TOKENS, /, **values: object
    ) -> Shape:
        """`tokens` is for the answer alone. Any error but the two above means that none came."""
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
        output = await self._send(request)
        if _is_cut_short(output):
            raise CutShortError(f"The model's answer to {prompt!r} was cut short.")
        answer = conformed(json_object_in(output), response_format["json_schema"]["schema"])
        # A shape's defaults must not pass prose, or some other object, for "nothing to say".
        if answer or without_thinking(output).strip() == "{}":
            with suppress(ValueError):
                return shape.model_validate(answer)
        raise UnreadableAnswerError(f"The model's answer to {prompt!r} was unreadable.")


def _is_cut_short(output: str) -> bool:
    """Whether it is sound JSON as far as it goes, and never closes."""
    _, opening, rest = without_thinking(encodable(output)).partition("{")
    try:
        from_json(opening + rest)
    except ValueError as error:
        return bool(opening) and str(error).startswith("EOF while parsing")
    return False
