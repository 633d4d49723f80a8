"""The actor that runs one submind over the stream of finished turns."""

import asyncio
from collections.abc import Awaitable

import structlog

from nca import subminds
from nca.runtime.actors.base import Actor
from nca.runtime.actors.links import MemoryLink, reasoner_for, shard_links
from nca.runtime.bus.streams import Bus, Place
from nca.runtime.loop import ledger
from nca.runtime.models.chat import PreemptedError
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.shards.routing import Router
from nca.subminds.contract import Finding, Memory

# Conversations whose model pass may be waiting at once. Past it, the oldest is dropped.
MOST_DEEPENING = 16

logger = structlog.get_logger()


class SubmindActor(Actor):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        assert settings.redis_url
        self._submind_name = name.split(":")[1]
        self._submind = subminds.load(self._submind_name)
        self._bus = Bus(settings.redis_url, settings.namespace, settings.bus)
        self._router = Router(shard_links(settings), settings.cluster.shards)
        self._reasoner = reasoner_for(name, settings)
        self._deepening: dict[tuple[str, str], asyncio.Task[None]] = {}
        self.spawn(self._listen())

    async def _listen(self) -> None:
        async for place in self._bus.finished_turns(self._submind_name, self.name):
            await self._surviving(self._analyse(place))

    async def _analyse(self, place: Place) -> None:
        if outdated := self._deepening.pop((place.user, place.conversation), None):
            outdated.cancel()
        memory = MemoryLink(self._router, place.user, reads_only=True)
        if (studied := await memory.run(ledger.finished_turn, place.key)) is None:
            return
        turn, epoch = studied
        found = await self._submind.analyse(turn, memory)
        await self._post(place, epoch, found, memory)
        if self.settings.background.enabled:
            if len(self._deepening) >= MOST_DEEPENING:
                self._deepening.pop(next(iter(self._deepening))).cancel()
            deepening = self._surviving(self._deepen(place, epoch, found))
            self._deepening[place.user, place.conversation] = self.spawn(deepening)

    async def _deepen(self, place: Place, epoch: int, found: Finding | None) -> None:
        await self._reasoner.idle()
        memory = MemoryLink(self._router, place.user, reads_only=True)
        # Read again, since something may have been forgotten during the wait.
        studied = await memory.run(ledger.finished_turn, place.key)
        if studied and studied[1] == epoch:
            ask = Asker(self._reasoner.ask)
            if better := await self._submind.deepen(studied[0], memory, found, ask):
                await self._post(place, epoch, better, memory)

    async def _post(self, place: Place, epoch: int, found: Finding | None, memory: Memory) -> None:
        await self._bus.post(place, self._submind_name, epoch, found)
        # A forget that came meanwhile has voided the cue, but its purge may have been too early.
        if found and await memory.run(ledger.epoch_now) != epoch:
            await self._bus.purge(place.user)

    async def _surviving(self, work: Awaitable[None]) -> None:
        try:
            await work
        except PreemptedError:
            logger.debug("model_pass_gave_way", submind=self._submind_name)
        except Exception as error:  # one odd turn must not silence a submind for good
            logger.warning("submind_failed", submind=self._submind_name, error=type(error).__name__)
