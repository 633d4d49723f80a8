"""The actor that perceives each message."""

import asyncio
from datetime import datetime

import structlog

from nca.memory_store.clock import in_zone, system_clock
from nca.memory_store.errors import NcaError
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.cluster.actors.base import Actor
from nca.runtime.cluster.clients.reasoner import ReasonerPool
from nca.runtime.loop.perception.refinement import is_unsure, refine
from nca.runtime.loop.perception.reflex import perceive
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.subminds.contract import Percept

logger = structlog.get_logger()


class PerceptionActor(Actor):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        self._encoder = load_encoder(settings.memory.encoder)
        self._ask = Asker(ReasonerPool(settings).ask_for_turn)
        self._reflex("Load the encoder now, not in the first turn.", system_clock())

    async def perceive(self, text: str, at: datetime, previous: str) -> Percept:
        percept = self._reflex(text, at)
        deadline = self.settings.perception.deadline_seconds
        if not deadline or not is_unsure(percept, text, previous):
            return percept
        try:
            return await asyncio.wait_for(refine(percept, text, previous, self._ask), deadline)
        except (NcaError, TimeoutError) as error:
            logger.warning("percept_not_refined", error=type(error).__name__)
            return percept

    def _reflex(self, text: str, at: datetime) -> Percept:
        local = in_zone(at, self.settings.memory.zone)
        return perceive(text, local, self._encoder, self.settings.focus.spotlight_charge)
