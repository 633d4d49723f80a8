"""The web page: static files that need no build step, and that may load nothing from elsewhere."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Header, HTTPException, Response

_STATIC = Path(__file__).parent / "static"
# Not `mimetypes`: it reads the host's tables, and a browser refuses a module of the wrong type.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
# Trusted Types make the browser itself refuse markup from anything but the sanitiser.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types dompurify"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    # Revalidated on each load, so that an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
}

router = APIRouter(include_in_schema=False)

_Seen = Annotated[str, Header(alias="If-None-Match")]


class _Asset(NamedTuple):
    content: bytes
    media_type: str
    etag: str


@router.get("/")
async def page(seen: _Seen = "") -> Response:
    return _response("index.html", seen)


@router.get("/static/{name:path}")
async def asset(name: str, seen: _Seen = "") -> Response:
    return _response(name, seen)


def _response(name: str, seen: str) -> Response:
    if not (found := _assets().get(name)):
        raise HTTPException(404, "The page has no such file.")
    headers = _HEADERS | {"ETag": found.etag}
    if found.etag in seen:
        return Response(status_code=304, headers=headers)
    return Response(found.content, media_type=found.media_type, headers=headers)


@cache
def _assets() -> dict[str, _Asset]:
    """A request's path is only ever a key of this, so it cannot name any other file."""
    files = (path for path in _STATIC.rglob("*") if path.suffix in _MEDIA_TYPES)
    return {path.relative_to(_STATIC).as_posix(): _read(path) for path in files}


def _read(path: Path) -> _Asset:
    content = path.read_bytes()
    return _Asset(content, _MEDIA_TYPES[path.suffix], f'"{sha256(content).hexdigest()[:16]}"')
