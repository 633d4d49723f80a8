"""MCP over HTTP. It keeps no sessions, so every call shows its key at the door."""

import asyncio
import contextvars
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from nca.memory_store.jobs import P, R
from nca.memory_store.metadata import Metadata, from_pairs
from nca.memory_store.store import MemoryStore
from nca.runtime.gateway.gateway import Gateway

if TYPE_CHECKING:
    from mcp.server.mcpserver import Context
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager


@dataclass(frozen=True)
class _ServedDesk:
    gateway: Gateway
    user: str
    scope: Metadata

    async def call(
        self, method: Callable[Concatenate[MemoryStore, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        return await self.gateway.service.on_store(self.user, method, *args, **kwargs)

    async def erase(
        self, method: Callable[Concatenate[MemoryStore, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        async with self.gateway.erasing(self.user):
            return await self.call(method, *args, **kwargs)


class McpRoute:
    """The SDK takes most of a second and 30 MB to import, so that waits for the first call."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._handler: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()
        self._running: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # In an empty context, or every later log line would carry this request's id.
        self._running = self._running or asyncio.create_task(
            self._run(), context=contextvars.Context()
        )
        either: list[asyncio.Future[Any]] = [self._handler, self._running]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._running.done():
            self._running.result()
        await self._handler.result()(scope, receive, send)

    async def _run(self) -> None:
        """Until the event loop ends."""
        sessions = await asyncio.to_thread(self._sessions)
        async with sessions.run():
            self._handler.set_result(sessions.handle_request)
            await asyncio.Event().wait()

    def _sessions(self) -> "StreamableHTTPSessionManager":
        from mcp.server.transport_security import TransportSecuritySettings

        from nca.runtime.gateway.tools import memory_tools

        tools = memory_tools(self._desk)
        tools.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=self._gateway.settings.max_body_bytes,
            # The door has checked Host and Origin, by the rules that every route has.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        return tools.session_manager

    def _desk(self, context: "Context[Any, Any]") -> _ServedDesk:
        request = context.request_context.request
        assert isinstance(request, Request)
        user = request.auth.reaches(request.query_params.get("user"))
        return _ServedDesk(self._gateway, user, from_pairs(request.query_params.getlist("scope")))
