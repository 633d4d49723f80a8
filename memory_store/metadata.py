"""A message's metadata, and the `where` that picks messages by it."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any

from pydantic import (
    BeforeValidator,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
)

from nca.memory_store.errors import InvalidInputError, explain

MAX_KEYS = 64
MAX_KEY_LENGTH = 128
MAX_VALUE_LENGTH = 2048
MAX_CHOICES = 1000

Value = str | int | float | bool
Filter = Mapping[str, Value | Sequence[Value]]


def _flat(value: object) -> object:
    """Ahead of the union, which would give a complaint for each of its types."""
    if not isinstance(value, Value):
        raise ValueError("must be a string, a number or a boolean")
    return value


def _choices(value: object) -> object:
    return list(value) if isinstance(value, list | tuple | set | frozenset) else [value]


_Key = Annotated[StrictStr, Field(min_length=1, max_length=MAX_KEY_LENGTH)]
_Value = Annotated[
    Annotated[StrictStr, Field(max_length=MAX_VALUE_LENGTH)]
    | StrictBool
    | StrictInt
    | Annotated[StrictFloat, Field(allow_inf_nan=False)],
    BeforeValidator(_flat),
]
_Values = Annotated[list[_Value], Field(max_length=MAX_CHOICES, fail_fast=True)]
_Choices = Annotated[_Values, BeforeValidator(_choices, json_schema_input_type=_Value | _Values)]

Metadata = Annotated[
    dict[_Key, _Value],
    Field(max_length=MAX_KEYS),
    BeforeValidator(lambda given: {} if given is None else given),
]
# A checked filter, in which each key has a list.
Where = Annotated[dict[_Key, _Choices], Field(max_length=MAX_KEYS)]


def checked_where(where: Filter | None) -> Where:
    try:
        return _where().validate_python({} if where is None else where)
    except ValidationError as error:
        raise InvalidInputError(
            f'`where` must be such as {{"app": "recipes", "year": [2025, 2026]}}: {explain(error)}.'
        ) from None


def from_pairs(pairs: Iterable[str]) -> Metadata:
    """Each is KEY=VALUE, as on a command line."""
    metadata: Metadata = {}
    for key, _, value in (pair.partition("=") for pair in pairs):
        if not (key.strip() and value.strip()) or key.strip() in metadata:
            raise InvalidInputError(
                "Give a scope as KEY=VALUE, such as project=shop, each key once."
            )
        metadata[key.strip()] = value.strip()
    checked_where(metadata)
    return metadata


def spelling(value: Value) -> str:
    """One for each value, so that 1 is 1.0, and is neither "1" nor true."""
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def matches(metadata: Metadata, where: Where) -> bool:
    return all(
        key in metadata and spelling(metadata[key]) in map(spelling, values)
        for key, values in where.items()
    )


def flattened(foreign: Mapping[str, Any]) -> Metadata:
    """Another product's metadata, as far as the limits allow. What is nested becomes JSON text."""
    values = {
        key: value if isinstance(value, Value) else json.dumps(value, default=str)
        for key, value in foreign.items()
        if value is not None and 0 < len(key) <= MAX_KEY_LENGTH
    }
    kept = [pair for pair in values.items() if len(str(pair[1])) <= MAX_VALUE_LENGTH]
    return dict(kept[:MAX_KEYS])


@cache
def _where() -> TypeAdapter[Where]:
    return TypeAdapter(Where)
