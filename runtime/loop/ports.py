"""What the loop needs of the actors and the bus."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from nca.memory_store.jobs import Memory
from nca.runtime.cluster.bus.streams import Bus
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, ModelCard
from nca.subminds.contract import Percept


class Perception(Protocol):
    def __call__(self, text: str, at: datetime, previous: str) -> Awaitable[Percept]: ...


class Reasoner(Protocol):
    async def card(self, name: str | None = None) -> ModelCard: ...

    async def count(self, texts: list[str]) -> list[int]: ...

    def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]: ...

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None: ...


@dataclass(frozen=True)
class Ports:
    # From a user's key to their memory.
    memory: Callable[[str], Memory]
    perceive: Perception
    reasoner: Reasoner
    bus: Bus
    # A second model, if there is one, for the turns that need no more.
    light: Reasoner | None = None
