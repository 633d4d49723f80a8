"""The memories that Mem0's `get_all` returns."""

from collections.abc import Iterator

from nca.memory_store.formats.entries import Entry, Fields, said


def recognises(record: Fields) -> bool:
    return "memory" in record


def read(place: str, record: Fields) -> Iterator[Entry]:
    """Each of Mem0's users gets a conversation, so that one can be forgotten apart."""
    owner = record.get("user_id") or record.get("agent_id")
    by_assistant = "assistant" in (record.get("attributed_to"), record.get("role"))
    yield said(
        place,
        id=record.get("id"),
        conversation=f"mem0:{owner}" if owner else "mem0",
        role="assistant" if by_assistant else "user",
        at=record.get("created_at") or record.get("updated_at"),
        text=record["memory"],
    )
