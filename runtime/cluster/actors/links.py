"""The actors as their callers see them, typed."""

import zlib
from collections import Counter
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, Concatenate, cast

from nca.memory_store.awaited import ByName
from nca.memory_store.jobs import P, R
from nca.memory_store.memory import Memory
from nca.runtime.cluster.actors import names
from nca.runtime.cluster.actors.calls import Link
from nca.runtime.cluster.actors.repeating import is_repeatable
from nca.runtime.cluster.shards.peers import DownError, Peer
from nca.runtime.cluster.shards.routing import Router
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, ModelCard, ModelRole
from nca.runtime.models.gpu.nvml import Gpu
from nca.runtime.settings import Settings
from nca.subminds.contract import Percept

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts
    from nca.memory_store.store import MemoryStore


def shard_links(settings: Settings) -> Callable[[int], Link]:
    return cache(lambda number: Link(names.shard(number), settings))


class MemoryLink(Memory):
    """One user's memory, on its shard. `reads_only` vouches that every job may be repeated."""

    def __init__(
        self, router: Router, user_key: str, *, name: str | None = None, reads_only: bool = False
    ) -> None:
        self._name = name
        self._router = router
        self._user_key = user_key
        self._reads_only = reads_only

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            return getattr(ByName(self._send), name)

    async def _send(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return await self._router.perform(self._user_key, operation, args, kwargs, self._name)

    async def run(
        self, job: "Callable[Concatenate[Parts, P], R]", /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        work = (args[0], args[1:]) if job is on_store else (job, args)
        is_safe = self._reads_only or is_repeatable(*cast(tuple[Any, Any], work))

        async def send(shard: Peer) -> Any:
            call = shard.call if is_safe else shard.call_once
            return await call("run", self._user_key, job, args, kwargs, self._name)

        return cast(R, await self._router.at_home(self._user_key, send))


def on_store(
    parts: "Parts",
    method: "Callable[Concatenate[MemoryStore, P], R]",
    /,
    *args: P.args,
    **kwargs: P.kwargs,
) -> R:
    from nca.memory_store.store import MemoryStore

    return method(MemoryStore(parts), *args, **kwargs)


class PerceptionLink(Link):
    async def __call__(self, text: str, at: datetime, previous: str) -> Percept:
        return cast(Percept, await self.call("perceive", text, at, previous))


class ReasonerLink(Link):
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


def reasoner_for(name: str, settings: Settings) -> ReasonerLink:
    """The one that does this actor's background work."""
    number = names.number_of(name) % settings.cluster.reasoners
    return ReasonerLink(names.reasoner(number), settings)


class ReasonerPool(ReasonerLink):
    """Every reasoner as one. A call goes to the least busy that answers, and on if it is down."""

    def __init__(self, settings: Settings, role: ModelRole = "reasoner") -> None:
        super().__init__(names.REASONER, settings, role)
        self._busy: Counter[str] = Counter()
        self.follow(settings)

    def follow(self, settings: Settings) -> None:
        self.members = [Link(name, settings) for name in names.reasoners(settings.cluster)]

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

    def _ranked(self, args: tuple[object, ...]) -> list[Link]:
        """Among equals, a prompt goes where those that open alike went, whose prefix is cached."""
        if len(members := self.members) == 1:
            return members
        first = zlib.crc32(_opening(args).encode(errors="replace")) % len(members)
        ring = members[first:] + members[:first]
        return sorted(ring, key=lambda member: (not member.answering, self._busy[member.name]))

    @contextmanager
    def _occupied(self, member: Link) -> Iterator[None]:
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
