"""A client for one actor. Its calls wait out a restart, never hang and raise only NCA's errors."""

import asyncio
import pickle
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from functools import cache
from typing import Any

import ray
import structlog
from ray.exceptions import RayError, RayTaskError

from nca.memory_store.errors import NcaError
from nca.runtime.cluster import names
from nca.runtime.cluster.clients.health import CHECK_SECONDS, HealthCheck
from nca.runtime.cluster.connection import connection
from nca.runtime.cluster.shards.peers import DownError
from nca.runtime.settings import Settings

# A request that kills its actor must not do so for ever.
MOST_ATTEMPTS = 3
POLL_SECONDS = 0.1
START_POLL_SECONDS = 0.02

logger = structlog.get_logger()


class _InterruptedError(DownError):
    """The actor went away during a call, which may or may not have run."""


class ActorClient:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.patience = settings.cluster.patience_seconds
        self._health = HealthCheck(name, settings.namespace)

    @property
    def answering(self) -> bool:
        """As far as is known. Asking about one that is not finds out whether it is back."""
        if not (is_healthy := self._health.is_healthy):
            self._health.probe(self.patience)
        return is_healthy

    async def call(self, method: str, *args: object, **kwargs: object) -> Any:
        """It is sent again if the actor dies. Cancelling this leaves the actor's work to finish."""
        return await self._retrying(lambda: self._send(method, args, kwargs))

    async def call_once(self, method: str, *args: object) -> Any:
        """For work that must not be done twice. It is sent once the actor has just answered."""
        await self.call("ping")
        return await self._send(method, args, {})

    async def call_interruptibly(self, method: str, *args: object, **kwargs: object) -> Any:
        return await self._retrying(lambda: self._send(method, args, kwargs, interruptible=True))

    async def stream(self, method: str, *args: object) -> AsyncGenerator[Any]:
        """Closing the stream cancels the actor's work. It is not repeated once it has begun."""

        async def begin() -> tuple[AsyncGenerator[Any], list[Any]]:
            rest = self.stream_once(method, *args)
            async for first in rest:
                return rest, [first]
            return rest, []

        rest, first = await self._retrying(begin)
        async with aclosing(rest):
            for item in first:
                yield item
            async for item in rest:
                yield item

    async def stream_once(self, method: str, *args: object) -> AsyncGenerator[Any]:
        """It neither waits out a restart nor is sent again."""
        async with self._watched(generation := connection.generation, is_answer=False):
            actor = await self._actor()
            with connection.used(generation):
                results = actor.stream.remote(method, pickle.dumps(args))
        is_last = False
        try:
            while not is_last:
                async with self._watched(generation):
                    items, is_last = pickle.loads(await (await anext(results)))
                for item in items:
                    yield item
        except (asyncio.CancelledError, GeneratorExit, DownError):
            if not is_last:
                _cancel(results, generation)
            raise

    async def reach(self, seconds: float) -> bool:
        """Waits for an actor that may still be starting, and says whether it has answered."""
        deadline = time.monotonic() + seconds
        while True:
            self._health.probe(seconds)
            await asyncio.sleep(START_POLL_SECONDS)
            if not self._health.silence:
                return True
            if self._health.missing or time.monotonic() > deadline:
                return False

    async def _retrying(self, attempt: Callable[[], Awaitable[Any]]) -> Any:
        for _ in range(MOST_ATTEMPTS - 1):
            await self._recovered()
            try:
                return await attempt()
            except _InterruptedError:
                logger.warning("actor_interrupted", actor=self.name)
        await self._recovered()
        return await attempt()

    async def _recovered(self) -> None:
        """Once it has been silent for too long, calls wait only a moment, and so do not pile up."""
        polls = 0
        while not self.answering:
            is_hopeless = self._health.missing or self._health.silence > self.patience
            if is_hopeless and polls * POLL_SECONDS >= CHECK_SECONDS / 2:
                raise DownError(self._down_message())
            polls += 1
            await asyncio.sleep(POLL_SECONDS)

    async def _send(
        self,
        method: str,
        args: tuple[object, ...],
        kwargs: dict[str, object],
        *,
        interruptible: bool = False,
    ) -> Any:
        arguments = pickle.dumps((args, kwargs))
        async with self._watched(generation := connection.generation):
            actor = await self._actor()
            with connection.used(generation):
                result = actor.call.remote(method, arguments)
            try:
                return pickle.loads(await result)
            except asyncio.CancelledError:
                if interruptible:
                    _cancel(result, generation)
                raise

    async def _actor(self) -> Any:
        return self._health.handle() or await asyncio.to_thread(self._health.look_up)

    @asynccontextmanager
    async def _watched(self, generation: int, *, is_answer: bool = True) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        # Overdue on two checks in a row, since it may be this process that was held up.
        def check(was_overdue: bool) -> None:
            nonlocal timer
            self._health.probe(self.patience)
            is_overdue = self._health.silence > self.patience
            if (was_overdue and is_overdue) or generation != connection.generation:
                limit.reschedule(loop.time())
            else:
                timer = loop.call_later(CHECK_SECONDS, check, is_overdue)  # noqa: F821

        timer = loop.call_later(CHECK_SECONDS, check, False)
        try:
            async with asyncio.timeout(None) as limit:
                yield
        except RayTaskError as error:
            self._health.heard()
            if isinstance(error.cause, DownError):
                raise DownError(str(error.cause)) from None
            if isinstance(error.cause, NcaError):
                raise error.cause from None
            raise
        except (RayError, ConnectionError, TimeoutError) as error:
            self._health.failed(error)
            if limit.expired() and generation == connection.generation:
                raise DownError(self._down_message()) from None
            raise _InterruptedError(self._down_message()) from error
        else:
            if is_answer:
                self._health.heard()
        finally:
            timer.cancel()
            # It refers to itself, and would hold the task and its result until a full collection.
            del check

    def _down_message(self) -> str:
        if self._health.missing:
            return f"The {self.name} process is not running. On a cluster, `nca up` starts it."
        return f"The {self.name} process is down. Try again in a few seconds."


def shard_clients(settings: Settings) -> Callable[[int], ActorClient]:
    return cache(lambda number: ActorClient(names.shard(number), settings))


def _cancel(result: Any, generation: int) -> None:
    with suppress(ConnectionError), connection.used(generation):
        ray.cancel(result)
