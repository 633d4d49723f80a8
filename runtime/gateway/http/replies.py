"""Replies that are made while the client waits, and dropped when it leaves."""

import asyncio
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing

from fastapi import Response
from fastapi.sse import EventSourceResponse, format_sse_event
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope, Send

from nca.runtime.gateway.errors import refusal

EVENT_STREAM = EventSourceResponse.media_type
# JSON may hold these as they are, and some readers take them for line breaks.
_ESCAPED = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def event(data: str, name: str | None = None) -> str:
    """A server-sent event whose `data` is JSON."""
    return format_sse_event(data_str=data.translate(_ESCAPED), event=name).decode()


class LiveReply(Response):
    """Nothing is sent before the first piece, so an early failure gets its own status.

    A later one ends the stream with an event, named `error_event`, that holds the error.
    FastAPI's own streaming routes send their status first, and cannot also answer whole.
    """

    def __init__(
        self,
        pieces: AsyncGenerator[str],
        *,
        streamed: bool,
        error_event: str | None = None,
        late_headers: Mapping[str, str] | None = None,
    ) -> None:
        self.status_code = 200
        self.background = None
        self.media_type = EVENT_STREAM if streamed else "application/json"
        self.init_headers({"X-Accel-Buffering": "no"} if streamed else None)
        self._pieces = pieces
        self._streamed = streamed
        self._error_event = error_event
        # Read only once the first piece is made.
        self._late_headers = late_headers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        stall_seconds = scope["app"].state.gateway.settings.stall_seconds

        async def send_in_time(message: Message) -> None:
            try:
                async with asyncio.timeout(stall_seconds):
                    await send(message)
            except TimeoutError:
                raise ClientDisconnect from None

        # Plain tasks, not a cancel scope: a cancelled turn must still await its own clean-up.
        sending = asyncio.create_task(
            (self._stream if self._streamed else self._whole)(send_in_time)
        )
        leaving = asyncio.create_task(_until_disconnect(receive))
        try:
            await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            if sending.cancel():
                await asyncio.wait([sending])
        if sending.cancelled():
            raise ClientDisconnect
        sending.result()

    async def _whole(self, send: Send) -> None:
        body = "".join([piece async for piece in self._pieces]).encode()
        self.headers["Content-Length"] = str(len(body))
        await send(self._head())
        await send({"type": "http.response.body", "body": body})

    async def _stream(self, send: Send) -> None:
        async with aclosing(self._pieces) as pieces:
            first = await anext(pieces)
            await send(self._head())
            await send(_more(first))
            try:
                async for piece in pieces:
                    await send(_more(piece))
            except ClientDisconnect:
                raise
            except Exception as error:
                failure = refusal(error)
                await send(_more(event(failure.body(), self._error_event)) | {"more_body": False})
                raise failure from None
        await send({"type": "http.response.body"})

    def _head(self) -> Message:
        self.headers.update(self._late_headers or {})
        return {"type": "http.response.start", "status": 200, "headers": self.raw_headers}


def _more(piece: str) -> dict[str, object]:
    return {"type": "http.response.body", "body": piece.encode(), "more_body": True}


async def _until_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
