"""A user named in the wrong place must not silently become the default user."""

from starlette.requests import Request

from nca.runtime.gateway.problems import RefusedError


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


def _misplaced(message: str) -> RefusedError:
    return RefusedError(422, "invalid_input", message, param="user")
