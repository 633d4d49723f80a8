"""A running NCA as one process sees it. Chat, the gateway and the Python interface all use this."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from datetime import datetime
from typing import Any

import structlog

from nca.memory_store import sharing
from nca.memory_store.errors import DamagedError, NcaError
from nca.memory_store.forgetting.erasure import Forgotten
from nca.memory_store.knowledge.context.block import ContextBlock, checked_tokens
from nca.memory_store.memory import Memory
from nca.memory_store.metadata import Filter
from nca.memory_store.records import Hit
from nca.memory_store.storage.paths import user_key
from nca.runtime.cluster.bus.streams import Bus
from nca.runtime.cluster.clients.group import ActorGroup, Status
from nca.runtime.cluster.shards.peers import LostError
from nca.runtime.layers.layer_map import LayerMap, draw_map
from nca.runtime.loop.loop import Loop
from nca.runtime.loop.perception.refinement import refining_within
from nca.runtime.loop.records import Inspection, Turn, TurnRequest
from nca.runtime.loop.small_model.light import light_takes_turns
from nca.runtime.models.chat import Delta
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.upkeep.late_cognition import write_late_cognition

__all__ = ["Service", "Status"]

GPU_SECONDS = 3

logger = structlog.get_logger()


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.bus = Bus(settings.redis_url or "", settings.namespace, settings.bus)
        self.actors = actors = ActorGroup(settings)
        self.reasoner = actors.reasoner
        self.shards = actors.router
        self.loop = Loop(
            settings,
            memory=actors.router.memory,
            perceive=actors.perception,
            bus=self.bus,
            reasoner=actors.reasoner,
            light=actors.light if light_takes_turns(settings) else None,
            refine=refining_within(
                settings.perception.deadline_seconds, Asker(actors.reasoner.ask_for_turn)
            ),
        )

    async def start(self) -> None:
        """Returns once turns can be served. A model server elsewhere may come up later."""
        await self.actors.wait_for_redis()
        await self.bus.check()
        await self.actors.wait_for_turns()
        if not self.settings.reasoner.url:
            await self.loop.models.get()
        await self.actors.wait_for_the_rest()

    def follow(self, settings: Settings) -> None:
        """Other actors have taken over. Any thread may say so."""
        self.settings = settings
        self.bus.redirect(settings.redis_url or "")
        self.actors.follow(settings)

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
        """With `complete`, a turn that has no cognition block is given one, marked as late."""
        memory = self.memory(user)
        if complete:
            await write_late_cognition(id, conversation, memory, Asker(self.reasoner.ask_for_turn))
        return Inspection.of(await memory.turns.get(id, conversation))

    def memory(self, user: str) -> Memory:
        return self.shards.memory(user_key(user), user)

    async def forget_user(self, user: str) -> Forgotten:
        """Also if their file is damaged or lost."""
        try:
            return await self.memory(user).forget_all()
        except (DamagedError, LostError):
            await self.shards.discard(user_key(user))
            return Forgotten(memories=0)

    async def recall(
        self, user: str, query: str, *, limit: int, shared: Sequence[str] | None, **options: Any
    ) -> list[Hit]:
        """As `MemoryStore.recall`, where the shared memories may be on other shards."""
        names = sharing.checked_shared(shared, user)
        own, *theirs = await asyncio.gather(
            *(self.memory(name).recall(query, limit=limit, **options) for name in (user, *names))
        )
        return sharing.merged_hits(own, dict(zip(names, theirs, strict=True)), limit)

    async def context(
        self,
        user: str,
        message: str,
        *,
        tokens: int,
        at: datetime | str | None,
        where: Filter | None,
        shared: Sequence[str] | None,
    ) -> ContextBlock:
        async def block(name: str, tokens: int) -> ContextBlock:
            return await self.memory(name).context(message, tokens=tokens, at=at, where=where)

        names = sharing.checked_shared(shared, user)
        each = sharing.tokens_for_each(names, checked_tokens(tokens))
        blocks = await asyncio.gather(*(block(name, each) for name in names))
        theirs = sharing.shared_blocks(dict(zip(names, blocks, strict=True)))
        own = await block(user, tokens - sum(one.tokens for one in theirs))
        return sharing.joined_blocks([own, *theirs])

    async def layers(self, user: str) -> LayerMap:
        """A reasoner that is down costs the map its GPUs and nothing else."""
        gpus = None
        try:
            gpus = await asyncio.wait_for(self.reasoner.gpus(), GPU_SECONDS)
        except (NcaError, TimeoutError) as error:
            logger.warning("gpus_unknown", error=type(error).__name__)
        return await draw_map(self.memory(user), self.settings, user, gpus)

    async def healthy(self) -> bool:
        return await self.actors.healthy()

    async def status(self) -> Status:
        return await self.actors.status()
