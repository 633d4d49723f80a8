"""Reads a request's body within the stated limits."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, NoReturn

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from nca.memory_store.errors import InvalidInputError, TooLargeError
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.http.names import with_user
from nca.runtime.settings import MEBIBYTE, GatewaySettings

CHAT_PATH = "/v1/chat/completions"
RESPONSES_PATH = "/v1/responses"
OPENAI_PATHS = (CHAT_PATH, RESPONSES_PATH)


async def pieces(request: Request, most_bytes: int, stall_seconds: float) -> AsyncIterator[bytes]:
    """A body that declares itself too large is refused before any of it is read."""
    declared, received = int(request.headers.get("content-length", 0)), 0
    stream = request.stream()
    while max(declared, received) <= most_bytes:
        try:
            async with asyncio.timeout(stall_seconds):
                piece = await anext(stream, None)
        except TimeoutError:
            raise RefusedError(408, "body_timeout", "The body stopped coming.") from None
        if piece is None:
            return
        received += len(piece)
        yield piece
    raise TooLargeError(
        f"The request's body is over the limit of {most_bytes / MEBIBYTE:g} MB "
        f"({most_bytes:,} bytes). A message may have 1 MB."
    )


def parsed(body: bytes, max_nesting: int) -> object:
    too_deep = InvalidInputError(f"The JSON is nested past the limit of {max_nesting} levels.")
    try:
        # Not orjson, which would round a long integer in metadata.
        value = json.loads(body, parse_constant=_not_a_number, parse_float=_finite)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        reason = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise RefusedError(400, "invalid_json", f"The body is not valid JSON: {reason}.") from None
    level = [value]
    for _ in range(max_nesting):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return value
    raise too_deep


def _check_batch(value: object, most: int) -> None:
    """Before validation, which would first go through every one of them."""
    messages = value.get("messages") or value.get("input") if isinstance(value, dict) else None
    if isinstance(messages, list) and len(messages) > most:
        raise TooLargeError(f"There are {len(messages):,} messages, and the limit is {most:,}.")


def _finite(number: str) -> float:
    return value if abs(value := float(number)) != float("inf") else _not_a_number(number)


def _not_a_number(_: str) -> NoReturn:
    raise ValueError("a number is not finite")


class _ReadRequest(Request):
    """A request whose body is already read and parsed, whatever type the client called it."""

    def __init__(self, request: Request, body: bytes, value: object) -> None:
        MutableHeaders(scope=request.scope)["content-type"] = "application/json"
        super().__init__(request.scope, request.receive)
        self._read = body
        self._parsed = value

    async def body(self) -> bytes:
        return self._read

    async def json(self) -> object:
        return self._parsed


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        model = self.body_field and self.body_field.field_info.annotation
        names_user = "user" in getattr(model, "model_fields", ())

        async def within_limits(request: Request) -> Response:
            limits: GatewaySettings = request.app.state.gateway.settings
            arriving = pieces(request, limits.max_body_bytes, limits.stall_seconds)
            body = b"".join([piece async for piece in arriving])
            value = parsed(body, limits.max_nesting)
            is_chat = self.path in OPENAI_PATHS
            _check_batch(value, limits.max_history if is_chat else limits.max_batch)
            value = with_user(value, request) if names_user else value
            return await handle(_ReadRequest(request, body, value))

        return within_limits if self.body_field else handle
