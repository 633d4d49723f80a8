"""What shards and their callers need of each other."""

from collections.abc import AsyncGenerator, Callable
from typing import Any, NamedTuple, Protocol

from nca.memory_store.errors import UnavailableError


class OperationCall(NamedTuple):
    """One of the store's operations, for the user with that key. `name` is the user's own."""

    user: str
    operation: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    name: str | None = None


class Peer(Protocol):
    """A shard as a caller reaches it, by the names of the methods of `Shard`."""

    @property
    def answering(self) -> bool: ...

    async def call(self, method: str, *args: object) -> Any:
        """The method may be run more than once."""

    async def call_once(self, method: str, *args: object) -> Any: ...

    def stream_once(self, method: str, *args: object) -> AsyncGenerator[Any]: ...


# From a shard's number to the shard.
Peers = Callable[[int], Peer]


class DownError(UnavailableError):
    """An actor died, or has been silent for too long."""


class LostError(UnavailableError):
    """A user's file is not where the register has it."""


class ElsewhereError(UnavailableError):
    """The user is on another shard, and nothing was done."""

    def __init__(self, message: str, shard: int) -> None:
        super().__init__(message, shard)
        self.shard = shard

    def __str__(self) -> str:
        return str(self.args[0])
