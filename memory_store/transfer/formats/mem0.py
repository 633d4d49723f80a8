"""The memories that Mem0's `get_all` returns."""

from collections.abc import Iterable
from itertools import islice

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.metadata import flattened
from nca.memory_store.transfer.formats.base import (
    ImportOptions,
    JsonFormat,
    said,
)
from nca.memory_store.transfer.parsing.results import Fields, Result, Skipped

MOST_NAMED = 20
_OWN_KEYS = {"id", "hash", "user_id", "agent_id", "run_id", "created_at", "metadata", "categories"}

_SCOPE_KEYS = ("agent_id", "app_id", "run_id", "actor_id")


class SeveralUsersError(InvalidInputError):
    """The dump holds the memories of `users`, and one of them must be chosen."""

    users: tuple[str, ...] = ()


class Mem0(JsonFormat):
    """It holds the memories back until it is known that they are all one person's."""

    name = "mem0"
    description = "a Mem0 dump"

    def __init__(self, options: ImportOptions) -> None:
        super().__init__(options)
        self._chosen = options.mem0_user
        self._users: dict[str, None] = {}
        self._held: list[Result] = []

    def recognises(self, record: Fields) -> bool:
        """Many a program's settings have a `memory` too."""
        return "memory" in record and (len(record) == 1 or not _OWN_KEYS.isdisjoint(record))

    def read(self, place: str, record: Fields) -> Iterable[Result]:
        user = None if record.get("user_id") in (None, "") else str(record["user_id"])
        if user is not None:
            self._users[user] = None
        is_wanted = self._chosen in (None, user)
        self._held.append(
            _memory(place, record) if is_wanted else Skipped(place, "not this Mem0 user's")
        )
        return ()

    def end_of_import(self, file_name: str) -> Iterable[Result]:
        users = ", ".join(repr(user[:80]) for user in islice(self._users, MOST_NAMED))
        if (more := len(self._users) - MOST_NAMED) > 0:
            users += f" and {more:,} more"
        if self._chosen is None and len(self._users) > 1:
            error = SeveralUsersError(
                f"{file_name} holds the memories of {len(self._users):,} Mem0 users: {users}. "
                "Import each into a memory of their own, choosing with --mem0-user (`mem0_user`)."
            )
            error.users = tuple(islice(self._users, MOST_NAMED))
            raise error
        if self._held and self._chosen is not None and self._chosen not in self._users:
            raise InvalidInputError(
                f"{file_name} has no Mem0 user {self._chosen!r}. It has: {users or 'none'}."
            )
        return self._held


def _memory(place: str, record: Fields) -> Result:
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
