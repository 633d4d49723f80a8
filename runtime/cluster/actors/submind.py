"""The actor that runs one submind over the stream of finished turns."""

import asyncio
from collections.abc import Awaitable
from functools import lru_cache

import structlog

from nca import subminds
from nca.memory_store.errors import PreemptedError
from nca.memory_store.memory import Memory
from nca.runtime.cluster.actors.base import Actor
from nca.runtime.cluster.bus.streams import Bus
from nca.runtime.cluster.clients.actor import shard_clients
from nca.runtime.cluster.clients.reasoner import reasoner_for
from nca.runtime.cluster.shards.routing import Router
from nca.runtime.loop.bus import Place
from nca.runtime.loop.small_model.light import light_checks_leads
from nca.runtime.loop.submind_view import SubmindView, finished_turn
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.subminds.checking import CallBudget, checked, unchecked
from nca.subminds.contract import Finding, FinishedTurn, Lead

# Conversations whose model pass may be waiting at once. Past it, the oldest is dropped.
MOST_CHECKING = 16
USERS_TRACKED = 4096

logger = structlog.get_logger()


class SubmindActor(Actor):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        assert settings.redis_url
        self._submind_name = name.split(":")[1]
        self._submind = subminds.load(self._submind_name)
        self._bus = Bus(settings.redis_url, settings.namespace, settings.bus)
        self._router = Router(shard_clients(settings), settings.cluster.shards)
        self._reasoner = reasoner_for(name, settings)
        self._checking: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._budget = lru_cache(USERS_TRACKED)(lambda user: CallBudget())
        self.spawn(self._listen())

    async def _listen(self) -> None:
        async for places in self._bus.finished_turns(self._submind_name, self.name):
            await asyncio.gather(*(self._logging_errors(self._analyse(place)) for place in places))

    async def _analyse(self, place: Place) -> None:
        if outdated := self._checking.pop((place.user, place.conversation), None):
            outdated.cancel()
        memory = self._router.memory(place.user)
        if (studied := await finished_turn(memory, place.key)) is None:
            return
        turn, epoch = studied
        view = SubmindView(memory, turn.message, self._submind_name)
        lead = await self._submind.analyse(turn, view)
        await self._post(place, epoch, unchecked(lead), memory)
        if self._budget(place.user).grants(lead) and lead and light_checks_leads(self.settings):
            if len(self._checking) >= MOST_CHECKING:
                self._checking.pop(next(iter(self._checking))).cancel()
            checking = self._logging_errors(self._check(place, epoch, turn, lead, memory))
            self._checking[place.user, place.conversation] = self.spawn(checking)

    async def _check(
        self, place: Place, epoch: int, turn: FinishedTurn, lead: Lead, memory: Memory
    ) -> None:
        await self._reasoner.idle()
        # Something may have been forgotten during the wait.
        if await memory.upkeep.epoch() == epoch:
            found = await checked(self._submind, turn, lead, Asker(self._reasoner.ask))
            if found != unchecked(lead):
                await self._post(place, epoch, found, memory)

    async def _post(self, place: Place, epoch: int, found: Finding | None, memory: Memory) -> None:
        await self._bus.post(place, self._submind_name, epoch, found)
        # A forget that came meanwhile has voided the cue, but its purge may have been too early.
        if found and await memory.upkeep.epoch() != epoch:
            await self._bus.withdraw_cues(place)

    async def _logging_errors(self, work: Awaitable[None]) -> None:
        try:
            await work
        except PreemptedError:
            logger.debug("model_pass_gave_way", submind=self._submind_name)
        except Exception as error:  # one odd turn must not silence a submind for good
            logger.warning("submind_failed", submind=self._submind_name, error=type(error).__name__)
