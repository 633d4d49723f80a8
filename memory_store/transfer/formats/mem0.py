"""The memories that Mem0's `get_all` returns."""

from collections.abc import Iterator
from itertools import islice

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.metadata import flattened
from nca.memory_store.transfer.formats.entries import Entry, Fields, Skipped, said

MOST_NAMED = 20
_OWN_KEYS = {"id", "hash", "user_id", "agent_id", "run_id", "created_at", "metadata", "categories"}

_SCOPE_KEYS = ("agent_id", "app_id", "run_id", "actor_id")


class SeveralUsersError(InvalidInputError):
    """The dump holds the memories of `users`, and one of them must be chosen."""

    users: tuple[str, ...] = ()


def recognises(record: Fields) -> bool:
    """Many a program's settings have a `memory` too."""
    return "memory" in record and (len(record) == 1 or not _OWN_KEYS.isdisjoint(record))


class Dump:
    """Holds a file's memories back until it is known that they are all one person's."""

    def __init__(self, chosen: str | None) -> None:
        self._chosen = chosen
        self._users: dict[str, None] = {}
        self._entries: list[Entry] = []

    def add(self, place: str, record: Fields) -> None:
        user = None if record.get("user_id") in (None, "") else str(record["user_id"])
        if user is not None:
            self._users[user] = None
        is_wanted = self._chosen in (None, user)
        self._entries.append(
            _memory(place, record) if is_wanted else Skipped(place, "not this Mem0 user's")
        )

    def entries(self, name: str) -> Iterator[Entry]:
        users = ", ".join(repr(user[:80]) for user in islice(self._users, MOST_NAMED))
        if (more := len(self._users) - MOST_NAMED) > 0:
            users += f" and {more:,} more"
        if self._chosen is None and len(self._users) > 1:
            error = SeveralUsersError(
                f"{name} holds the memories of {len(self._users):,} Mem0 users: {users}. Import "
                "each into a memory of their own, choosing with --mem0-user (`mem0_user`)."
            )
            error.users = tuple(islice(self._users, MOST_NAMED))
            raise error
        if self._entries and self._chosen is not None and self._chosen not in self._users:
            raise InvalidInputError(
                f"{name} has no Mem0 user {self._chosen!r}. It has: {users or 'none'}."
            )
        yield from self._entries


def _memory(place: str, record: Fields) -> Entry:
    id, created, updated = (record.get(name) for name in ("id", "created_at", "updated_at"))
    if id and created and updated and updated != created:
        id = f"{id}@{updated}"  # Mem0 rewrites a memory under its id, and the new text is news
    owner = record.get("user_id") or record.get("agent_id")
    by_assistant = "assistant" in (record.get("attributed_to"), record.get("role"))
    scope = {key: record.get(key) for key in _SCOPE_KEYS if record.get(key)}
    own = record.get("metadata")
    return said(
        place,
        id=id,
        conversation=f"mem0:{owner}" if owner else "mem0",
        role="assistant" if by_assistant else "user",
        at=updated or created,
        text=record["memory"],
        metadata=flattened(scope | (own if isinstance(own, dict) else {})),
    )
