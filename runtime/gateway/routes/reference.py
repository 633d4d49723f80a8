"""The OpenAPI document, and a page made from it that needs no script."""

from importlib.resources import files
from typing import Any

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Template

from nca.runtime.models.chat import Json

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"

router = APIRouter(include_in_schema=False)


@router.get("/openapi.json")
async def openapi(request: Request) -> JSONResponse:
    return JSONResponse(_document(request.app))


@router.get("/docs")
async def docs(request: Request) -> HTMLResponse:
    source = files("nca.runtime.gateway.routes").joinpath("reference.html").read_text("utf-8")
    page = Template(source, autoescape=True).render(_document(request.app), kind=_kind)
    return HTMLResponse(page, headers={"Content-Security-Policy": _POLICY})


def _document(app: FastAPI) -> Json:
    """FastAPI cannot see the middleware, so the key is described here."""
    document = app.openapi()
    schemes = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
    security: list[Json] = [{"key": []}, *([] if app.state.gateway.access.needs_key else [{}])]
    return document | {"components": document["components"] | schemes, "security": security}


def _kind(schema: dict[str, Any]) -> list[tuple[str, bool]]:
    """A schema in a few words, each with whether it names another schema."""
    if "$ref" in schema:
        return [(schema["$ref"].rpartition("/")[2], True)]
    if "anyOf" in schema:
        choices = [[("or", False), *_kind(choice)] for choice in schema["anyOf"]]
        return [word for choice in choices for word in choice][1:]
    if "items" in schema:
        return [("list of", False), *_kind(schema["items"])]
    values = " or ".join(f'"{value}"' for value in schema.get("enum", ()))
    return [(values or schema.get("format") or schema.get("type", "any"), False)]
