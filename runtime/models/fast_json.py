"""JSON for each request and chunk, through orjson.

Clients and models also send what is valid JSON but orjson refuses: half of a surrogate pair, or an
integer past 64 bits. The standard library takes those.
"""

import json
from typing import Any

import orjson


def dumps(value: object) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:
        return json.dumps(value, separators=(",", ":"))


def loads(text: str) -> Any:
    """It may round an integer past 64 bits, so it is not for what is to be stored."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return json.loads(text)
