"""Claude's export, where a conversation is a tree whose messages come in no promised order."""

from collections.abc import Iterable, Iterator
from typing import Any

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.transfer.formats.base import (
    ABANDONED,
    NO_MESSAGES,
    NO_TEXT,
    NOT_SPEECH,
    JsonFormat,
    chat,
    instant,
    mapping,
    said,
    text_of,
)
from nca.memory_store.transfer.parsing.results import Broken, Fields, Result, Skipped

_ROLES = {"human": "user", "user": "user", "assistant": "assistant"}
_PARENT = "parent_message_uuid"


class Claude(JsonFormat):
    name = "claude"
    description = "a Claude export"

    _has_chats = False
    # A newer export begins with a manifest, which names the files that hold the chats.
    _downloads: list[str] | None = None

    def recognises(self, record: Fields) -> bool:
        return "chat_messages" in record or isinstance(record.get("data_files"), list)

    def read(self, place: str, record: Fields) -> Iterable[Result]:
        if "chat_messages" in record:
            self._has_chats = True
            return _conversation(place, record)
        names = [str(mapping(file).get("filename")) for file in record["data_files"]]
        self._downloads = [name for name in names if name.startswith("conversations")]
        return ()

    def end_of_import(self, file_name: str) -> Iterable[Result]:
        if self._downloads is not None and not self._has_chats:
            downloads = ", ".join(self._downloads) or "conversations-000.zip"
            raise InvalidInputError(
                f"{file_name} is the manifest of a Claude export: it has links, and no chats. "
                f"Open its `export_url` for {downloads}, and import what you get."
            )
        return ()


def _conversation(place: str, record: Fields) -> Iterator[Result]:
    messages = record["chat_messages"]
    if not messages:
        yield Skipped(place, NO_MESSAGES, is_message=False)
        return
    if not isinstance(messages, list):
        yield Broken(place, "`chat_messages` is not a list")
        return
    name = f"claude:{record.get('uuid') or record.get('name')}"
    at = record.get("created_at")
    order = _in_order(messages)
    branch = _branch({n: mapping(messages[n]) for n in order}, record)
    entries: list[tuple[Any, Result]] = []
    for index in [*branch, *(index for index in order if index not in branch)]:
        where, message = f"{place}, message {index + 1}", messages[index]
        id = mapping(message).get("uuid")
        entry: Result
        if not isinstance(message, dict) or "sender" not in message:
            entry = Broken(where, "it is not an object with a `sender`")
        elif index not in branch:
            entry = Skipped(where, ABANDONED)
        elif not (role := _ROLES.get(str(message["sender"]).strip().lower())):
            entry = Skipped(where, NOT_SPEECH)
        # Blocks come first because `text` repeats them with thinking and tool calls mixed in.
        elif (text := text_of(message.get("content")) or text_of(message.get("text"))).strip():
            at = message.get("created_at") or at
            entry = said(where, id=id, conversation=name, role=role, at=at, text=text)
        else:
            entry = Skipped(where, NO_TEXT)
        entries.append((id, entry))
    times = [
        record.get("updated_at"),
        *(mapping(one).get("created_at") for one in (record, *messages)),
    ]
    yield from chat(place, name, record.get("name"), times, entries)


def _branch(messages: dict[int, Fields], record: Fields) -> dict[int, None]:
    """An ordered set: the messages that lead to the one last on screen, or else to the newest."""
    parents = _parents(messages)
    answered = set(parents.values())
    leaves = [index for index in messages if index not in answered] or list(messages)
    current = record.get("current_leaf_message_uuid")
    named = [index for index, one in messages.items() if current and one.get("uuid") == current]
    upward: dict[int, None] = {}
    step: int | None = (named or leaves)[-1]
    while step is not None and step not in upward:
        upward[step] = None
        step = parents[step]
    return dict.fromkeys(reversed(upward))


def _parents(messages: dict[int, Fields]) -> dict[int, int | None]:
    """Where an export names no parent, or one that it lacks, a message follows the one before."""
    indexes = {str(one["uuid"]): index for index, one in messages.items() if one.get("uuid")}
    is_tree = any(str(one.get(_PARENT)) in indexes for one in messages.values())
    first = next(iter(messages.values()))
    parents: dict[int, int | None] = {}
    for before, (index, one) in zip([None, *messages], messages.items(), strict=False):
        restarts = is_tree and _PARENT in one and one[_PARENT] == first.get(_PARENT)
        parents[index] = indexes.get(str(one.get(_PARENT)), None if restarts else before)
    return parents


def _in_order(messages: list[Any]) -> list[int]:
    """By time. A reply can bear the very time of its question, and then follows it."""
    keys: list[tuple[float, bool]] = []
    for message in map(mapping, messages):
        if (at := instant(message.get("created_at"))) is None:
            keys.append(keys[-1] if keys else (float("-inf"), False))
        else:
            keys.append((at.timestamp(), message.get("sender") == "assistant"))
    if len({time for time, _ in keys}) == 1 and not keys[0][1]:
        return list(range(len(messages)))  # the times say nothing, so the file's order stands
    return sorted(range(len(messages)), key=keys.__getitem__)
