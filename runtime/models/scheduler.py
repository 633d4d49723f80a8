"""Admits every model call, so that a turn never waits for bookkeeping."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from nca.memory_store.errors import PreemptedError
from nca.runtime.settings import BackgroundSettings

R = TypeVar("R")

STRAIN_POLL_SECONDS = 0.5


class Scheduler:
    """No background call begins while `strained` says so."""

    def __init__(self, settings: BackgroundSettings, strained: Callable[[], bool] = bool) -> None:
        self._settings = settings
        self._strained = strained
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._turns = 0
        self._idle = asyncio.Event()
        self._idle.set()
        self._waking: asyncio.TimerHandle | None = None
        self._running: set[asyncio.Future[Any]] = set()

    @property
    def busy(self) -> bool:
        return self._turns > 0

    @contextmanager
    def turn(self) -> Iterator[None]:
        """A turn is admitted at once. Where background work needs quiet, it is cancelled."""
        self._turns += 1
        if self._settings.idle_only:
            self._idle.clear()
            for interruptible in (self._waking, *self._running):
                if interruptible:
                    interruptible.cancel()
        try:
            yield
        finally:
            self._turns -= 1
            if self._settings.idle_only and not self._turns:
                loop = asyncio.get_running_loop()
                self._waking = loop.call_later(self._settings.idle_seconds, self._idle.set)

    async def idle(self) -> None:
        while self._strained():
            await asyncio.sleep(STRAIN_POLL_SECONDS)
        await self._idle.wait()

    async def background(self, call: Callable[[], Awaitable[R]]) -> R:
        """Raises rather than waits out a turn: by then the prompt may hold forgotten text."""
        async with self._slots:
            if not self._idle.is_set():
                raise PreemptedError("A turn came first.")
            if self._strained():
                raise PreemptedError("The GPU needs a rest.")
            running = asyncio.ensure_future(call())
            self._running.add(running)
            try:
                await asyncio.wait([running])
            finally:
                self._running.discard(running)
                running.cancel()
            if running.cancelled():
                raise PreemptedError("A turn came first.")
            return running.result()
