"""ChatGPT's export, where a conversation is a tree of edits and regenerated replies."""

import re
from collections.abc import Iterator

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

_SPOKEN_CONTENT = ("text", "multimodal_text")
# What ChatGPT's page draws as a link to a source.
_CITATION = re.compile(" ?\ue200(?:file)?cite\ue202[^\ue200\ue201]*\ue201")


def recognises(record: Fields) -> bool:
    return "mapping" in record or ({"title", "create_time"} <= set(record) and "text" not in record)


def read(place: str, record: Fields) -> Iterator[Entry]:
    if not record.get("mapping"):
        yield Skipped(place, "conversation with no messages", surprising=True)
        return
    if not isinstance(record["mapping"], dict):
        yield Broken(place, "`mapping` is not an object")
        return
    nodes = {key: mapping(node) for key, node in record["mapping"].items()}
    branch = _branch(nodes, record.get("current_node"))
    name = record.get("conversation_id") or record.get("id") or next(reversed(branch))
    at = record.get("create_time") or None
    for key in [*branch, *(nodes.keys() - branch)]:
        where = f"{place}, message {key}"
        if (message := nodes[key].get("message")) is None:
            continue
        if not isinstance(message, dict):
            yield Broken(where, "`message` is not an object")
        elif key not in branch:
            yield Skipped(where, "on an abandoned branch")
        elif record.get("is_do_not_remember"):
            yield Skipped(where, "marked do-not-remember")
        elif reason := _unspoken(message):
            yield Skipped(where, reason)
        else:
            at = message.get("create_time") or at
            role = message["author"]["role"]
            yield said(
                where, id=key, conversation=f"chatgpt:{name}", role=role, at=at, text=_text(message)
            )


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


def _text(message: Fields) -> str:
    content = mapping(message.get("content"))
    return _CITATION.sub("", text_of(content.get("parts") or content.get("text")))
