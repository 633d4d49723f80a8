"""A model server that is a child of this process, on loopback with a key of its own."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from asyncio.subprocess import Process

import structlog
from pydantic import SecretStr

from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.settings import ModelSettings

logger = structlog.get_logger()


class ChildServer(ABC):
    """A server ends when its stdin closes, and so however this process ends."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._starting = asyncio.Lock()
        self._running: tuple[Process, Endpoint] | None = None

    async def close(self) -> None:
        await self._stop()

    @abstractmethod
    async def _start(self, key: str) -> tuple[Process, Endpoint]:
        """Returns once the server answers. If it raises, it leaves nothing running."""

    async def _endpoint(self) -> Endpoint:
        """Starts the server if it is not running, or no longer."""
        async with self._starting:
            if self._running and self._running[0].returncode is not None:
                code = self._running[0].returncode
                logger.warning("model_server_died", model=self._settings.label, code=code)
                await self._stop()
            self._running = self._running or await self._start(secrets.token_urlsafe())
            return self._running[1]

    def _client(self, url: str, key: str) -> Endpoint:
        keyed = {"api_key": SecretStr(key), "tokenizer": None}
        return Endpoint(url, self._settings.model_copy(update=keyed), is_managed=True)

    async def _stop(self) -> None:
        if self._running:
            (process, endpoint), self._running = self._running, None
            await end(process)
            await endpoint.close()


async def end(process: Process) -> None:
    if process.stdin:
        process.stdin.close()
    if process.returncode is None:
        process.kill()
    await process.wait()
