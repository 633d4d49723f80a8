"""Rate limits and limits on concurrency. Overload is refused at once, so no queue is unbounded."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Hashable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from weakref import WeakValueDictionary

from nca.runtime.gateway.errors import RefusedError, too_many
from nca.runtime.settings import GatewaySettings

OVERLOAD_RETRY_SECONDS = 2


class Admission:
    def __init__(self, settings: GatewaySettings, *, embedded: bool) -> None:
        self.requests = 0
        self.running_turns = 0
        self.waiting_turns = 0
        self._settings = settings
        self._most_running = settings.max_embedded_turns if embedded else settings.max_turns
        self._slots = asyncio.Semaphore(self._most_running)
        self._queues: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()
        self._in_flight: Counter[Hashable] = Counter()
        # For each key, when its bucket of requests will be full again.
        self._refilled_at: dict[str, float] = {}

    @contextmanager
    def request(self, key: str | None) -> Iterator[None]:
        if self.requests >= self._settings.max_requests:
            raise _overloaded("requests")
        if key and self._settings.requests_per_second:
            self._spend(key)
        self.requests += 1
        try:
            yield
        finally:
            self.requests -= 1

    @contextmanager
    def in_flight(self, request: Hashable) -> Iterator[bool]:
        """Whether an equal request is being answered already."""
        self._in_flight[request] += 1
        try:
            yield self._in_flight[request] > 1
        finally:
            self._in_flight[request] -= 1
            if not self._in_flight[request]:
                del self._in_flight[request]

    @asynccontextmanager
    async def turn(self, queue: Hashable) -> AsyncIterator[None]:
        """Turns of one `queue` wait for each other first, so that together they take one slot."""
        ahead = self._queues.setdefault(queue, asyncio.Lock())
        must_wait = ahead.locked() or self._slots.locked()
        if must_wait and self.waiting_turns >= self._settings.max_waiting_turns:
            raise _overloaded("turns")
        async with AsyncExitStack() as held:
            self.waiting_turns += 1
            try:
                await held.enter_async_context(ahead)
                async with asyncio.timeout(self._settings.turn_wait_seconds):
                    await held.enter_async_context(self._slots)
            except TimeoutError:
                raise _overloaded("turns") from None
            finally:
                self.waiting_turns -= 1
            self.running_turns += 1
            try:
                yield
            finally:
                self.running_turns -= 1

    def _spend(self, key: str) -> None:
        rate, now = self._settings.requests_per_second, time.monotonic()
        backlog = max(0.0, self._refilled_at.get(key, now) - now)
        if (early := backlog - (self._settings.burst - 1) / rate) > 0:
            message = f"This key is over its limit of {rate:g} requests a second."
            raise too_many("rate_limit_exceeded", message, math.ceil(early))
        self._refilled_at[key] = now + backlog + 1 / rate


def _overloaded(what: str) -> RefusedError:
    message = f"NCA has as many {what} as it can take, and did not store this one."
    return too_many("overloaded", message, OVERLOAD_RETRY_SECONDS)
