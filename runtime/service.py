"""A running NCA as one process sees it. Chat, the gateway and the Python interface all use this."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Concatenate

from nca import subminds
from nca.memory_store.errors import NcaError
from nca.memory_store.folder import user_key
from nca.memory_store.records import Record
from nca.runtime.actors import links
from nca.runtime.actors.base import ActorStatus
from nca.runtime.actors.links import Link, MemoryLink, PerceptionLink, ReasonerLink
from nca.runtime.bus.streams import Bus
from nca.runtime.loop import ledger
from nca.runtime.loop.loop import Loop
from nca.runtime.loop.ports import Ports
from nca.runtime.loop.records import Inspection, Turn, TurnRequest
from nca.runtime.models.chat import Delta
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.upkeep.afterthought import deliberate_now
from nca.subminds.contract import P, R

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts
    from nca.memory_store.store import MemoryStore

STATUS_SECONDS = 1.5
SUBMIND_START_SECONDS = 30


class Status(Record):
    actors: tuple[ActorStatus, ...]
    pending: int


class Service:
    def __init__(self, settings: Settings, redis_url: str) -> None:
        self.settings = settings
        self.reasoner = ReasonerLink(links.REASONER, settings)
        self.bus = Bus(redis_url, settings.namespace, settings.bus)
        self._shard = Link(links.MEMORY, settings)
        perception = PerceptionLink(links.PERCEPTION, settings)
        self._essential = (perception, self._shard, self.reasoner)
        self._subminds = tuple(Link(f"submind:{name}", settings) for name in subminds.NAMES)
        self._last_seen: dict[str, ActorStatus] = {}
        light = (
            ReasonerLink(links.REASONER, settings, "light") if settings.has_light_model else None
        )
        self.ports = Ports(
            lambda key: MemoryLink(self._shard, key), perception, self.reasoner, self.bus, light
        )
        self.loop = Loop(self.ports, settings)

    async def start(self) -> None:
        """Returns once turns can be served. A model server elsewhere may come up later."""
        await self.bus.check()
        embedded = [] if self.settings.reasoner.url else [self.loop.assembler()]
        await asyncio.gather(*embedded, *(link.call("status") for link in self._essential))
        await asyncio.gather(*(self._probe(link, SUBMIND_START_SECONDS) for link in self._subminds))

    async def close(self) -> None:
        await self.loop.close()
        await self.bus.close()

    def stream_turn(self, request: TurnRequest) -> AsyncGenerator[Delta | Turn]:
        return self.loop.take_turn(request)

    async def take_turn(self, request: TurnRequest) -> Turn:
        async with aclosing(self.stream_turn(request)) as events:
            (turn,) = [event async for event in events if isinstance(event, Turn)]
        return turn

    async def inspect(
        self, user: str, id: str, conversation: str | None = None, *, complete: bool = False
    ) -> Inspection:
        """With `complete`, a cognition block that is still owed is written first."""
        memory = self.memory(user)
        if complete:
            await deliberate_now(id, conversation, memory, Asker(self.reasoner.ask_for_turn))
        return await memory.run(ledger.inspect, id, conversation)

    def memory(self, user: str) -> MemoryLink:
        return MemoryLink(self._shard, user_key(user))

    async def on_store(
        self,
        user: str,
        method: "Callable[Concatenate[MemoryStore, P], R]",
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> R:
        """Call a method of the user's `MemoryStore` where their file is."""
        return await self.memory(user).run(_on_store, method, *args, **kwargs)

    async def healthy(self) -> bool:
        probes = (self._probe(link, STATUS_SECONDS) for link in self._essential)
        return all(actor.alive for actor in await asyncio.gather(*probes))

    async def status(self) -> Status:
        probes = (self._probe(link, STATUS_SECONDS) for link in (*self._essential, *self._subminds))
        actors, pending = await asyncio.gather(*probes), 0
        with suppress(NcaError, TimeoutError):
            pending = await asyncio.wait_for(self._shard.call("pending"), STATUS_SECONDS)
        return Status(actors=tuple(actors), pending=pending)

    async def _probe(self, link: Link, seconds: float) -> ActorStatus:
        """An actor that does not answer is shown where it was last seen."""
        try:
            self._last_seen[link.name] = await asyncio.wait_for(link.call("status"), seconds)
        except (NcaError, TimeoutError):
            last = self._last_seen.get(link.name, ActorStatus(name=link.name))
            return last.model_copy(update={"alive": False})
        return self._last_seen[link.name]


def _on_store(
    parts: "Parts",
    method: "Callable[Concatenate[MemoryStore, P], R]",
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> R:
    from nca.memory_store.store import MemoryStore

    return method(MemoryStore(parts), *args, **kwargs)
