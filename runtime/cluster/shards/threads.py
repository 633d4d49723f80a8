"""Runs a shard's operations one after another, until one turns out to be long.

SQLite gives up the GIL at every row, so threads that run side by side spend a fifth of their time
passing it around.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable
from concurrent.futures import Future
from functools import partial
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# An operation that has run for so long is an import, or waits for a lock, the encoder or a slow
# disk. It keeps its thread, and the others go on in a new one.
LONG_SECONDS = 0.02
PART_SECONDS = 0.1


class FewThreads:
    """Operations begin in their order of arrival."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        # Stands for the one thread that may begin operations.
        self._runner: object | None = None
        self._began = 0.0
        self._threads: set[object] = set()
        # The event loop on which the next check is due.
        self._checks_on: asyncio.AbstractEventLoop | None = None

    async def run(self, work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        (future,) = self._queued([partial(work, *args, **kwargs)])
        return await asyncio.wrap_future(future)

    async def run_all(self, works: Iterable[Callable[[], R]]) -> AsyncGenerator[dict[int, R]]:
        """Results by place: all at once if they are quick, or else what is done by and by."""
        left = dict(enumerate(self._queued(works)))
        while left:
            await asyncio.wait([asyncio.wrap_future(left[max(left)])], timeout=PART_SECONDS)
            if done := [place for place, future in left.items() if future.done()]:
                yield {place: left.pop(place).result() for place in done}

    def _queued(self, works: Iterable[Callable[[], R]]) -> list[Future[R]]:
        queued = [(work, Future[R]()) for work in works]
        self._waiting.extend(queued)
        self._keep_going()
        return [future for _, future in queued]

    def _keep_going(self) -> None:
        loop, now = asyncio.get_running_loop(), time.monotonic()
        with self._lock:
            if not self._waiting:
                return
            # Each thread slows the others, and that must not call for more of them.
            if self._runner is None or now - self._began >= LONG_SECONDS * len(self._threads):
                self._runner, self._began = object(), now
                self._threads.add(self._runner)
                loop.run_in_executor(None, self._run_waiting, self._runner)
        if self._checks_on is not loop:
            self._checks_on = loop
            loop.call_later(LONG_SECONDS, self._check)

    def _check(self) -> None:
        self._checks_on = None
        self._keep_going()

    def _run_waiting(self, runner: object) -> None:
        while taken := self._take(runner):
            work, future = taken
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)

    def _take(self, runner: object) -> tuple[Callable[[], Any], Future[Any]] | None:
        with self._lock:
            if self._runner is runner:
                if self._waiting:
                    self._began = time.monotonic()
                    return self._waiting.popleft()
                self._runner = None
            self._threads.remove(runner)
            return None
