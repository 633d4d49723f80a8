"""The FastAPI application. This imports Ray, so `launch` comes first."""

from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route

from nca.configs import release
from nca.runtime.gateway import page
from nca.runtime.gateway.errors import ErrorReply, invalid, refusal
from nca.runtime.gateway.gateway import Gateway
from nca.runtime.gateway.http.bodies import OPENAI_PATHS
from nca.runtime.gateway.middleware import RequestMiddleware
from nca.runtime.gateway.routes import (
    chat,
    context,
    facts,
    index,
    layers,
    memories,
    operations,
    reading,
    reference,
    regulation,
    responses,
    search,
    transfer,
    turns,
    understanding,
)
from nca.runtime.gateway.routes.mcp import McpRoute

ROUTES = (
    chat,
    responses,
    turns,
    memories,
    context,
    search,
    facts,
    understanding,
    reading,
    regulation,
    layers,
    index,
    transfer,
    operations,
    reference,
    page,
)


def build_app(gateway: Gateway) -> FastAPI:
    app = FastAPI(
        title="NCA",
        summary="A lasting memory, and a mind around it, for a chat model.",
        version=release(),
        # FastAPI's own pages load their scripts from a CDN.
        docs_url=None,
        openapi_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Nothing leaves this machine, whatever OpenTelemetry variables the shell holds.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": ErrorReply, "description": "The request was refused."},
            "5XX": {"model": ErrorReply, "description": "A model, a process or the disk failed."},
        },
        exception_handlers={
            HTTPException: _raise_as_refusal,
            RequestValidationError: _raise_as_refusal,
        },
    )
    app.state.gateway = gateway
    for routes in ROUTES:
        app.include_router(routes.router)
    app.router.routes.append(Route("/mcp", McpRoute(gateway), methods=["POST"]))
    app.add_middleware(RequestMiddleware, gateway=gateway)
    if origins := gateway.settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["*"],
        )
    return app


async def _raise_as_refusal(request: Request, error: Exception) -> Response:
    """FastAPI would answer these itself, in a shape of its own."""
    if isinstance(error, RequestValidationError):
        raise invalid(error.errors(), 400 if request.scope["path"] in OPENAI_PATHS else 422)
    failure = refusal(error)
    path = getattr(request.scope.get("route"), "path_format", None)
    if failure.status == HTTPStatus.METHOD_NOT_ALLOWED and (
        methods := request.app.openapi()["paths"].get(path)
    ):
        # Starlette names only the methods of the first route with that path.
        failure.headers = {"Allow": ", ".join(methods).upper()}
    raise failure
