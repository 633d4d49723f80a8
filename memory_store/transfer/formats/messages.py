"""Bare messages, in the shape that `POST /v1/memories` takes or one like it."""

import re
from collections.abc import Iterator

from nca.memory_store.metadata import flattened
from nca.memory_store.transfer.formats.base import (
    NOT_SPEECH,
    JsonFormat,
    said,
    text_of,
)
from nca.memory_store.transfer.parsing.results import Fields, Result, Skipped

# Other names for a field. A date under one of them must not silently become today.
_ALIASES = {
    "text": ("content",),
    "at": ("timestamp", "created_at", "date", "datetime", "time"),
    "conversation": ("conversation_id",),
}
_FIELDS = ("text", "id", "role", "speaker", "at", "conversation")
_ROLES = {"human": "user", "ai": "assistant"}
_UNSPOKEN_ROLES = ("system", "developer", "tool", "function")
_CLOCK = re.compile(r"\s*\d{1,2}:\d\d")
_SEPARATORS = re.compile(r"[\s_-]")


class Messages(JsonFormat):
    name = "messages"
    description = "JSON Lines of messages"

    def recognises(self, record: Fields) -> bool:
        keys = {_plain(key) for key in record}
        return "type" in record or "text" in keys or {"role", "content"} <= keys

    def read(self, place: str, record: Fields) -> Iterator[Result]:
        yield _message(place, record)


def _message(place: str, record: Fields) -> Result:
    given = {_plain(key): value for key, value in record.items() if value not in (None, "")}
    fields: Fields = {"text": ""}
    for field in _FIELDS:
        names = [_plain(name) for name in (field, *_ALIASES.get(field, ()))]
        if values := [given[name] for name in names if name in given]:
            fields[field] = values[0]
    if fields.get("at") == (day := given.get("date")) and _is_time_of(day, given.get("time")):
        fields["at"] = f"{day} {given['time']}"
    role = str(fields.get("role", "user")).strip().lower()
    if role in _UNSPOKEN_ROLES or ("toolcalls" in given and not fields["text"]):
        return Skipped(place, NOT_SPEECH)
    if isinstance(fields["text"], list):
        fields["text"] = text_of(fields["text"])
    if isinstance(metadata := record.get("metadata"), dict):
        fields["metadata"] = flattened(metadata)
    return said(place, **{**fields, "role": _ROLES.get(role, role)})


def _is_time_of(day: object, time: object) -> bool:
    return isinstance(day, str) and ":" not in day and bool(_CLOCK.match(str(time)))


def _plain(key: str) -> str:
    return _SEPARATORS.sub("", key).lower()
