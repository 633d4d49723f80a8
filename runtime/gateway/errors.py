"""Every failure as an HTTP status and an error in OpenAI's shape."""

import json
import traceback
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import Response
from starlette.exceptions import HTTPException

from nca.memory_store import errors
from nca.memory_store.errors import NcaError
from nca.memory_store.records import Record

MOST_FIELDS_NAMED = 5
LONGEST_MESSAGE = 2000

_STATUSES: tuple[tuple[type[NcaError], int, str], ...] = (
    (errors.TooLargeError, 413, "too_large"),
    (errors.InvalidInputError, 422, "invalid_input"),
    (errors.NotFoundError, 404, "not_found"),
    (errors.ConflictError, 409, "conflict"),
    (errors.StorageError, 507, "storage_failed"),
    (NcaError, 503, "unavailable"),
)
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}

logger = structlog.get_logger()


class Problem(Record):
    message: str
    type: str
    param: str | None
    code: str


class ErrorReply(Record):
    error: Problem


class RefusedError(NcaError):
    """A failure with its HTTP status and error code."""

    def __init__(
        self,
        status: int,
        code: str,
        message: str,
        *,
        param: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message[:LONGEST_MESSAGE])
        self.status = status
        self.code = code
        self.param = param
        self.headers = headers

    def body(self, **beside: object) -> str:
        fallback = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = _TYPES.get(self.status, fallback)
        problem = {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        # Not through pydantic: a message may quote a field's name, and that a lone surrogate.
        return json.dumps({"error": problem, **beside})

    def response(self, **beside: object) -> Response:
        return Response(self.body(**beside), self.status, self.headers, "application/json")


def too_many(code: str, message: str, retry_seconds: int) -> RefusedError:
    advice = f"{message} Try again in {retry_seconds} s."
    return RefusedError(429, code, advice, headers={"Retry-After": str(retry_seconds)})


def refusal(error: Exception) -> RefusedError:
    if isinstance(error, RefusedError):
        return error
    if isinstance(error, HTTPException):
        code = HTTPStatus(error.status_code).name.lower()
        message = f"{error.detail.rstrip('.')}. The routes are listed at /docs."
        return RefusedError(error.status_code, code, message, headers=error.headers)
    for kind, status, code in _STATUSES:
        if isinstance(error, kind):
            return RefusedError(status, code, str(error))
    # An exception's own message may quote what somebody said.
    frames = traceback.extract_tb(error.__traceback__)
    where = [f"{frame.filename}:{frame.lineno}" for frame in frames[-MOST_FIELDS_NAMED:]]
    logger.error("request_crashed", error=type(error).__name__, where=where)
    return RefusedError(500, "internal_error", "NCA failed. Its log has this request's id.")


def invalid(problems: Sequence[Mapping[str, Any]], status: int) -> RefusedError:
    def field(problem: Mapping[str, Any]) -> str:
        return ".".join(map(str, problem["loc"][1:] or problem["loc"]))

    message = "; ".join(
        f"{field(problem)}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}"
        for problem in problems[:MOST_FIELDS_NAMED]
    )
    too_large = isinstance(problems[0].get("ctx", {}).get("error"), errors.TooLargeError)
    status, code = (413, "too_large") if too_large else (status, "invalid_input")
    return RefusedError(status, code, f"{message}.", param=field(problems[0]))
