"""What every request passes through: its id, access, admission, and then its log line."""

import asyncio
import re
import time
from http import HTTPMethod

import structlog
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nca.memory_store.storage.ids import new_id
from nca.runtime.gateway.errors import RefusedError, refusal
from nca.runtime.gateway.gateway import Gateway
from nca.runtime.gateway.http.names import check_naming

# The status that nginx made customary for a client that left before its reply.
CLIENT_LEFT = 499

_PUBLIC = re.compile(r"/(|health|docs|openapi\.json|favicon\.ico|static/.*)")
_REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)

logger = structlog.get_logger()


class RequestMiddleware:
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        self._app = app
        self._gateway = gateway

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, arrived, status = Headers(scope=scope), time.perf_counter(), CLIENT_LEFT
        offered = headers.get("x-request-id", "")
        request_id = offered if _REQUEST_ID.fullmatch(offered) else new_id()

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, marked = message["status"], MutableHeaders(scope=message)
                marked["X-Request-Id"] = request_id
                marked["X-Content-Type-Options"] = "nosniff"
                marked.setdefault("Cache-Control", "no-store")
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            failure = await self._attempt(headers, scope, receive, send_with_headers)
            if failure and status == CLIENT_LEFT:
                await failure.response()(scope, receive, send_with_headers)
            self._record(scope, status, failure, time.perf_counter() - arrived)

    async def _attempt(
        self, headers: Headers, scope: Scope, receive: Receive, send: Send
    ) -> RefusedError | None:
        try:
            self._gateway.access.check_site(headers)
            if _PUBLIC.fullmatch(scope["path"]):
                await self._app(scope, receive, send)
            else:
                caller = scope["auth"] = await self._gateway.access.identify(scope)
                check_naming(Request(scope))
                with self._gateway.admission.request(caller.key):
                    await self._app(scope, receive, send)
        except ClientDisconnect:
            return None
        except asyncio.CancelledError:
            return RefusedError(503, "shutting_down", "NCA is shutting down.")
        except Exception as error:
            return refusal(error)
        return None

    def _record(
        self, scope: Scope, status: int, failure: RefusedError | None, seconds: float
    ) -> None:
        """By the route's template: a path or a query may hold a name or a question."""
        route = getattr(scope.get("route"), "path_format", "none")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._gateway.metrics.count_request(method, route, status, seconds)
        details = {
            "key": scope.get("auth") and scope["auth"].key,
            "error": failure and failure.code,
        }
        logger.info(
            "request",
            method=method,
            route=route,
            status=status,
            ms=round(1000 * seconds, 1),
            **{name: value for name, value in details.items() if value},
        )
