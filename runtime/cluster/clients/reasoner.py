"""Clients for the reasoner actors: one of them, or all as a pool."""

import zlib
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any, cast

from nca.runtime.cluster import names
from nca.runtime.cluster.clients.actor import ActorClient
from nca.runtime.cluster.shards.peers import DownError
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, ModelCard, ModelRole
from nca.runtime.models.gpu.nvml import Gpu
from nca.runtime.settings import Settings


class ReasonerClient(ActorClient):
    """`role` is the model that it describes, counts for and speaks with."""

    def __init__(self, name: str, settings: Settings, role: ModelRole = "reasoner") -> None:
        super().__init__(name, settings)
        self._role = role

    async def gpus(self) -> tuple[Gpu, ...]:
        return cast(tuple[Gpu, ...], await self.call("gpus"))

    async def card(self, name: str | None = None) -> ModelCard:
        return cast(ModelCard, await self.call("card", name, self._role))

    async def light_card(self) -> ModelCard:
        return cast(ModelCard, await self.call("card", "light"))

    async def count(self, texts: list[str]) -> list[int]:
        return cast(list[int], await self.call("count", texts, self._role))

    def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        return self.stream("speak", request, self._role)

    async def ask(self, request: ChatRequest) -> str:
        return cast(str, await self.call_interruptibly("ask", request, for_turn=False))

    async def ask_for_turn(self, request: ChatRequest) -> str:
        return cast(str, await self.call_interruptibly("ask", request, for_turn=True))

    async def idle(self) -> None:
        await self.call_interruptibly("idle")

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        await self.call("warm", prefix)


def reasoner_for(name: str, settings: Settings) -> ReasonerClient:
    """The one that does this actor's background work."""
    number = names.number_of(name) % settings.cluster.reasoners
    return ReasonerClient(names.reasoner(number), settings)


class ReasonerPool(ReasonerClient):
    """Every reasoner as one. A call goes to the least busy that answers, and on if it is down."""

    def __init__(self, settings: Settings, role: ModelRole = "reasoner") -> None:
        super().__init__(names.REASONER, settings, role)
        self._busy: Counter[str] = Counter()
        self.follow(settings)

    def follow(self, settings: Settings) -> None:
        self.members = [ActorClient(name, settings) for name in names.reasoners(settings.cluster)]

    async def call(self, method: str, *args: object, **kwargs: object) -> Any:
        *preferred, last = self._ranked(args)
        for member in preferred:
            with suppress(DownError):
                return await member.call(method, *args, **kwargs)
        return await last.call(method, *args, **kwargs)

    async def call_interruptibly(self, method: str, *args: object, **kwargs: object) -> Any:
        with self._occupied(member := self._ranked(args)[0]):
            return await member.call_interruptibly(method, *args, **kwargs)

    async def stream(self, method: str, *args: object) -> AsyncGenerator[Any]:
        has_begun = False
        for member in (ranked := self._ranked(args)):
            try:
                with self._occupied(member):
                    async with aclosing(member.stream(method, *args)) as items:
                        async for item in items:
                            has_begun = True
                            yield item
                return
            except DownError:
                if has_begun or member is ranked[-1]:
                    raise

    def _ranked(self, args: tuple[object, ...]) -> list[ActorClient]:
        """Among equals, a prompt goes where those that open alike went, whose prefix is cached."""
        if len(members := self.members) == 1:
            return members
        first = zlib.crc32(_opening(args).encode(errors="replace")) % len(members)
        ring = members[first:] + members[:first]
        return sorted(ring, key=lambda member: (not member.answering, self._busy[member.name]))

    @contextmanager
    def _occupied(self, member: ActorClient) -> Iterator[None]:
        self._busy[member.name] += 1
        try:
            yield
        finally:
            self._busy[member.name] -= 1


def _opening(args: tuple[object, ...]) -> str:
    match args:
        case (ChatRequest(messages=(first, *_)), *_) | ((ChatMessage() as first, *_),):
            return str(first.content)
    return ""
