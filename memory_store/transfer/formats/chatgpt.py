"""ChatGPT's export, where a conversation is a tree of edits and regenerated replies."""

import json
import re
from collections.abc import Iterator

from nca.memory_store.transfer.formats.base import (
    ABANDONED,
    NO_MESSAGES,
    NO_TEXT,
    NOT_SPEECH,
    JsonFormat,
    chat,
    mapping,
    said,
    text_of,
)
from nca.memory_store.transfer.parsing.results import Broken, Fields, Result, Skipped

_SPOKEN_CONTENT = ("text", "multimodal_text")
# What ChatGPT's page draws as a name, a link, a source or a widget: a kind, then its arguments.
_MARKER = re.compile("( ?)\ue200([^\ue200\ue201]*)(?:\ue201|$)")
_SEPARATOR = "\ue202"
# Others bracket the words that a source supports. Older replies cite as 【3†source】.
_LEFTOVER = re.compile("[\ue200-\ue206]| ?【[\\d:]+†[^【】]*】")
# The only marker that was removed from the replies in a format-6 file.
_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")


class ChatGpt(JsonFormat):
    name = "chatgpt"
    description = "a ChatGPT export"

    def recognises(self, record: Fields) -> bool:
        return "mapping" in record or (
            {"title", "create_time"} <= set(record) and "text" not in record
        )

    def read(self, place: str, record: Fields) -> Iterator[Result]:
        if not record.get("mapping"):
            yield Skipped(place, NO_MESSAGES, surprising=True, is_message=False)
            return
        if not isinstance(record["mapping"], dict):
            yield Broken(place, "`mapping` is not an object")
            return
        nodes = {key: mapping(node) for key, node in record["mapping"].items()}
        branch = _branch(nodes, record.get("current_node"))
        id = record.get("conversation_id") or record.get("id") or next(reversed(branch))
        name, at = f"chatgpt:{id}", record.get("create_time") or None
        times = [at, record.get("update_time")]
        entries: list[tuple[str, Result]] = []
        reworded = {}
        for key in [*branch, *(key for key in nodes if key not in branch)]:
            where = f"{place}, message {key}"
            if (message := nodes[key].get("message")) is None:
                continue
            entry: Result
            if not isinstance(message, dict):
                entry = Broken(where, "`message` is not an object")
            elif key not in branch:
                entry = Skipped(where, ABANDONED)
            elif record.get("is_do_not_remember"):
                entry = Skipped(where, "marked do-not-remember")
            elif reason := _unspoken(message):
                entry = Skipped(where, reason)
            else:
                at = message.get("create_time") or at
                role = message["author"]["role"]
                entry = said(
                    where, id=key, conversation=name, role=role, at=at, text=_text(message)
                )
                if role == "assistant" and (old := _CITATION.sub("", _raw(message))) != _text(
                    message
                ):
                    reworded[key] = (old, _text(message))
            entries.append((key, entry))
            times.append(mapping(message).get("create_time"))
        title = None if record.get("is_do_not_remember") else record.get("title")
        yield from chat(place, name, title, times, entries, reworded=reworded)


def _branch(nodes: dict[str, Fields], current: object) -> dict[str, None]:
    """An ordered set: the nodes from the root to the one that was last on screen."""
    key = current if isinstance(current, str) and current in nodes else _newest_leaf(nodes)
    upward: dict[str, None] = {}
    while key in nodes and key not in upward:
        upward[key] = None
        key = str(nodes[key].get("parent"))
    return dict.fromkeys(reversed(upward))


def _newest_leaf(nodes: dict[str, Fields]) -> str:
    def created(key: str) -> float:
        at = mapping(nodes[key].get("message")).get("create_time")
        return at if isinstance(at, int | float) else 0

    parents = {str(node.get("parent")) for node in nodes.values()}
    return max(reversed([key for key in nodes if key not in parents] or list(nodes)), key=created)


def _unspoken(message: Fields) -> str | None:
    """Why this is not something that the user or the assistant said to the other."""
    content, metadata = mapping(message.get("content")), mapping(message.get("metadata"))
    if mapping(message.get("author")).get("role") not in ("user", "assistant"):
        return NOT_SPEECH
    if (
        metadata.get("is_visually_hidden_from_conversation")
        or metadata.get("is_user_system_message")
        or content.get("content_type") == "user_editable_context"
    ):
        return "hidden instructions or context"
    if message.get("recipient") not in (None, "all"):
        return NOT_SPEECH
    if content.get("content_type", "text") not in _SPOKEN_CONTENT:
        return "reasoning or tool output"
    return None if _text(message).strip() else NO_TEXT


def _raw(message: Fields) -> str:
    content = mapping(message.get("content"))
    return text_of(content.get("parts") or content.get("text"))


def _text(message: Fields) -> str:
    return _LEFTOVER.sub("", _MARKER.sub(_as_shown, _raw(message)))


def _as_shown(marker: re.Match[str]) -> str:
    kind, first, second, *_ = [*str(marker[2]).split(_SEPARATOR), "", ""]
    if kind.endswith("entity") or kind == "product":
        words = _entity_name(first)
    elif kind in ("url", "link", "link_title", "video"):
        words = f"{first} ({second})" if second.startswith("http") else first
    else:
        words = ""
    return marker[1] + words if words else ""


def _entity_name(argument: str) -> str:
    """From `["city", "Oslo", "capital of Norway"]`, or the bare name."""
    try:
        value = json.loads(argument)
    except (ValueError, RecursionError):
        return argument
    return str(value[:2][-1]) if isinstance(value, list) and value else argument
