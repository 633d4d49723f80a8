"""Names of users and conversations. One in the wrong place must not become the default."""

from urllib.parse import unquote_to_bytes

from starlette.datastructures import Headers
from starlette.requests import Request

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import MAX_NAME_LENGTH
from nca.runtime.gateway.errors import RefusedError


def check_naming(request: Request) -> None:
    if "user" in request.query_params:
        return
    # Such as Mem0's `user_id`.
    if near := next((name for name in request.query_params if name.lower()[:4] == "user"), None):
        raise _misplaced(f"The parameter is `user`, not `{near}`.")
    has_fields = int(request.headers.get("content-length", 0)) > len("{}")
    if has_fields and request.method in ("GET", "DELETE"):
        raise _misplaced(f"A {request.method} takes no body. Name its user with `?user=`.")


def with_user(body: object, request: Request) -> object:
    """A body that has a `user` field takes the query's, too."""
    named = request.query_params.get("user")
    if named is None or not isinstance(body, dict):
        return body
    if body.get("user") not in (None, named):
        raise _misplaced("The query and the body name different users.")
    return body | {"user": named}


def named_in(headers: Headers, header: str) -> str | None:
    """Many clients can send only ASCII in a header, so percent-encoding is read too."""
    try:
        name = unquote_to_bytes(headers.get(header, "").encode("latin-1")).decode()
    except UnicodeError:
        raise InvalidInputError(f"{header} is not UTF-8.") from None
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidInputError(f"{header} may have {MAX_NAME_LENGTH} characters at most.")
    return name or None


def _misplaced(message: str) -> RefusedError:
    return RefusedError(422, "invalid_input", message, param="user")
