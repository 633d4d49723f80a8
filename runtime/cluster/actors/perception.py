"""The actor that perceives each message."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

import structlog

from nca.memory_store.agent.records import TextVectors
from nca.memory_store.clock import in_zone, system_clock
from nca.memory_store.errors import NcaError
from nca.memory_store.search.encoder import Encoder, Vectors, load_encoder
from nca.runtime.cluster.actors.base import Actor
from nca.runtime.cluster.clients.reasoner import ReasonerPool
from nca.runtime.loop.perception.perceived import Perceived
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

    async def perceive(self, text: str, at: datetime, previous: str) -> Perceived:
        percept, encoded = self._reflex(text, at)
        return Perceived(await self._refined(percept, text, previous), encoded)

    async def _refined(self, percept: Percept, text: str, previous: str) -> Percept:
        deadline = self.settings.perception.deadline_seconds
        if not deadline or not is_unsure(percept, text, previous):
            return percept
        try:
            return await asyncio.wait_for(refine(percept, text, previous, self._ask), deadline)
        except (NcaError, TimeoutError) as error:
            logger.warning("percept_not_refined", error=type(error).__name__)
            return percept

    def _reflex(self, text: str, at: datetime) -> Perceived:
        local, encoder = in_zone(at, self.settings.memory.zone), _Recording(self._encoder)
        percept = perceive(text, local, encoder, self.settings.focus.spotlight_charge)
        return Perceived(percept, TextVectors(encoder.name, encoder.made))


class _Recording:
    """An encoder that keeps what it has made."""

    def __init__(self, encoder: Encoder) -> None:
        self.name, self.width = encoder.name, encoder.width
        self.made: dict[str, bytes] = {}
        self._encoder = encoder

    def encode(self, texts: Sequence[str]) -> Vectors:
        vectors = self._encoder.encode(texts)
        self.made |= zip(texts, map(bytes, vectors), strict=True)
        return vectors
