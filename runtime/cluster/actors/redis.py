"""The actor that runs a Redis for a cluster that was given none."""

import asyncio
from contextlib import suppress

from nca.memory_store.errors import NcaError
from nca.runtime.cluster.actors.base import Actor
from nca.runtime.cluster.bus.server import SharedRedis
from nca.runtime.settings import Settings

WATCH_SECONDS = 0.5


class RedisActor(Actor):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        assert settings.redis_url
        self._redis = SharedRedis(settings.redis_url)
        self._starting = asyncio.Lock()
        self.spawn(self._watch())

    async def ready(self) -> None:
        async with self._starting:
            await asyncio.to_thread(self._redis.ensure_running)

    async def _watch(self) -> None:
        """Whoever next uses the bus reports a Redis that stays down."""
        while True:
            with suppress(NcaError):
                await self.ready()
            await asyncio.sleep(WATCH_SECONDS)
