"""Claude's export, where a conversation's messages come in no promised order."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from nca.memory_store.clock import in_zone
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.transfer.formats.dates import read_date
from nca.memory_store.transfer.formats.entries import (
    NO_TEXT,
    NOT_SPEECH,
    Broken,
    Entry,
    Fields,
    Skipped,
    mapping,
    said,
    text_of,
)

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}


def recognises(record: Fields) -> bool:
    return "chat_messages" in record


def read(place: str, record: Fields) -> Iterator[Entry]:
    messages = record["chat_messages"]
    if not messages:
        yield Skipped(place, "conversation with no messages")
        return
    if not isinstance(messages, list):
        yield Broken(place, "`chat_messages` is not a list")
        return
    conversation = f"claude:{record.get('uuid') or record.get('name')}"
    at = record.get("created_at")
    for index in _in_order(messages):
        where, message = f"{place}, message {index + 1}", messages[index]
        if not isinstance(message, dict) or "sender" not in message:
            yield Broken(where, "it is not an object with a `sender`")
        elif not (role := _ROLES.get(str(message["sender"]).strip().lower())):
            yield Skipped(where, NOT_SPEECH)
        # Blocks come first because `text` repeats them with thinking and tool calls mixed in.
        elif (text := text_of(message.get("content")) or text_of(message.get("text"))).strip():
            at = message.get("created_at") or at
            source_id = message.get("uuid")
            yield said(where, id=source_id, conversation=conversation, role=role, at=at, text=text)
        else:
            yield Skipped(where, NO_TEXT)


def _in_order(messages: list[Any]) -> list[int]:
    """By time. A reply can bear the very time of its question, and then follows it."""
    keys: list[tuple[float, bool]] = []
    for message in map(mapping, messages):
        try:
            at = read_date(message.get("created_at"))
        except InvalidInputError:
            at = None  # named when the message itself is validated
        if at is None:
            keys.append(keys[-1] if keys else (float("-inf"), False))
        else:
            keys.append((in_zone(at, UTC).timestamp(), message.get("sender") == "assistant"))
    if len({time for time, _ in keys}) == 1 and not keys[0][1]:
        return list(range(len(messages)))  # the times say nothing, so the file's order stands
    return sorted(range(len(messages)), key=keys.__getitem__)
