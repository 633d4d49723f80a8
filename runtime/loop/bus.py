"""The loop's side of the bus: finished turns go out to the subminds, and their cues come back."""

import hashlib
from typing import Protocol, Self

from nca.memory_store.records import Record
from nca.subminds.contract import Cue


class Place(Record):
    """Where a turn is. Users and conversations are hashed, so the bus learns no names."""

    user: str
    conversation: str
    key: int
    number: int

    @classmethod
    def of(cls, user_key: str, conversation: str, key: int, number: int) -> Self:
        hashed = hashlib.sha256(conversation.encode()).hexdigest()[:32]
        return cls(user=user_key, conversation=hashed, key=key, number=number)


class CueBus(Protocol):
    async def announce(self, place: Place) -> None:
        """Tells the subminds of a finished turn."""

    async def cues_before(self, place: Place, epoch: int) -> list[Cue]:
        """What they made of the turns before this one. Each cue is delivered once."""
