"""The memories that Mem0's `get_all` returns."""

from collections.abc import Iterator

from nca.memory_store.transfer.formats.entries import Entry, Fields, said


def recognises(record: Fields) -> bool:
    return "memory" in record


def read(place: str, record: Fields) -> Iterator[Entry]:
    """Each of Mem0's users gets a conversation, so that one can be forgotten apart."""
    id, created, updated = (record.get(name) for name in ("id", "created_at", "updated_at"))
    if id and created and updated and updated != created:
        id = f"{id}@{updated}"  # Mem0 rewrites a memory under its id, and the new text is news
    owner = record.get("user_id") or record.get("agent_id")
    by_assistant = "assistant" in (record.get("attributed_to"), record.get("role"))
    yield said(
        place,
        id=id,
        conversation=f"mem0:{owner}" if owner else "mem0",
        role="assistant" if by_assistant else "user",
        at=updated or created,
        text=record["memory"],
    )
