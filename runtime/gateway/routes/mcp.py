"""MCP over HTTP. It keeps no sessions, so every call shows its key at the door."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Concatenate

from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from nca.memory_store.ownership.forgetting import Forgotten
from nca.memory_store.store import MemoryStore
from nca.runtime.gateway.gateway import Gateway
from nca.runtime.gateway.tools import P, R, memory_tools


@dataclass(frozen=True)
class _ServedDesk:
    gateway: Gateway
    user: str

    async def call(
        self, method: Callable[Concatenate[MemoryStore, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        return await self.gateway.service.on_store(self.user, method, *args, **kwargs)

    async def forget(self, id: str) -> Forgotten:
        async with self.gateway.erasing(self.user):
            return await self.call(MemoryStore.forget, id)


class McpRoute:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        tools = memory_tools(self._desk)
        tools.streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=gateway.settings.max_body_bytes,
            # The door has checked Host and Origin, by the rules that every route has.
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        self._sessions = tools.session_manager

    def running(self) -> AbstractAsyncContextManager[None]:
        return self._sessions.run()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._sessions.handle_request(scope, receive, send)

    def _desk(self, context: Context[Any, Any]) -> _ServedDesk:
        request = context.request_context.request
        assert isinstance(request, Request)
        return _ServedDesk(self._gateway, request.auth.reaches(request.query_params.get("user")))
