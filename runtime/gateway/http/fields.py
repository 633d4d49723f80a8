"""Fields of requests, described to OpenAPI as exactly as they are checked."""

import json
import re
from typing import Annotated

from fastapi import Depends, Query
from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, WithJsonSchema

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.metadata import Value, Where, checked_where
from nca.memory_store.records import MAX_MESSAGE_BYTES, Moment, Name, Record, Text, checked_text
from nca.memory_store.sharing import MOST_SHARED

# Any character that `str.strip` leaves.
_NOT_BLANK = r"[^\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_TEXT = WithJsonSchema({"type": "string", "pattern": _NOT_BLANK, "maxLength": MAX_MESSAGE_BYTES})
_TIME = WithJsonSchema({"type": "string", "format": "date-time", "pattern": "^([1-8]|9000)"})
_DATE = re.compile(r"\d{4}-")


class Body(Record):
    """Built at once: FastAPI silences a warning of pydantic's only while it sets a route up."""

    model_config = ConfigDict(defer_build=False)


def _query(value: object) -> object:
    return checked_text(value, "query") if isinstance(value, str) else value


def _written_out(value: object) -> object:
    """Pydantic would take a number for Unix seconds, and so "2026" for a moment of 1970."""
    if not (isinstance(value, str) and _DATE.match(value)):
        raise ValueError("must be an ISO 8601 time, such as 2026-03-01 or 2026-03-01T09:30:00Z")
    # A plus sign that nobody escaped in a query string arrives as a space.
    return re.sub(r"(?<=:\d\d) (?=\d\d:\d\d\Z)|(?<=\.\d{6}) ", "+", value)


MessageText = Annotated[Text, _TEXT]
QueryText = Annotated[str, BeforeValidator(_query), _TEXT]
Time = Annotated[Moment, BeforeValidator(_written_out), _TIME]
Shared = Annotated[list[Name], Field(max_length=MOST_SHARED)]


async def _where(where: Annotated[str | None, Query(include_in_schema=False)] = None) -> Where:
    try:
        parsed = json.loads(where or "{}")
    except (ValueError, RecursionError):
        raise InvalidInputError('`where` must be JSON, such as {"app": "recipes"}.') from None
    return checked_where(parsed)


TheFilter = Annotated[Where, Depends(_where)]
# Without the limits of a body's filter, which no URL is long enough to reach.
_IN_A_URL = TypeAdapter(
    dict[Annotated[str, Field(min_length=1)], Value | list[Value]]
).json_schema()
# The `openapi_extra` of a route that takes it. FastAPI cannot describe a parameter written as JSON.
FILTERED = {
    "parameters": [
        {
            "name": "where",
            "in": "query",
            "required": False,
            "description": 'A filter on metadata, as JSON: {"app": "recipes"}.',
            "content": {"application/json": {"schema": _IN_A_URL}},
        }
    ]
}
