"""MCP over HTTP. It keeps no sessions, so every call carries its key."""

import asyncio
import contextvars
from functools import partial
from typing import TYPE_CHECKING, Any

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from nca.memory_store.metadata import from_pairs
from nca.runtime.gateway.gateway import Gateway

if TYPE_CHECKING:
    from mcp.server.mcpserver import Context
    from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

    from nca.runtime.gateway.mcp_tools import Connection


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

        from nca.runtime.gateway.mcp_tools import memory_tools

        tools = memory_tools(self._connection)
        tools.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=self._gateway.settings.max_body_bytes,
            # The middleware has checked Host and Origin, by the rules that every route has.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        return tools.session_manager

    def _connection(self, context: "Context[Any, Any]") -> "Connection":
        from nca.runtime.gateway.mcp_tools import Connection

        request = context.request_context.request
        assert isinstance(request, Request)
        user = request.auth.user_for(request.query_params.get("user"))
        scope = from_pairs(request.query_params.getlist("scope"))
        gateway = self._gateway
        return Connection(gateway.service.memory(user), scope, partial(gateway.erasing, user))
