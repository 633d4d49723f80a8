"""Runs coroutines for synchronous callers, on an event loop in another thread."""

import asyncio
import queue
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from concurrent.futures import Future
from contextlib import aclosing
from typing import Any, TypeVar

from nca.memory_store.errors import UnavailableError

T = TypeVar("T")

# How long a cancelled turn gets to record how far it came.
CLEAN_UP_SECONDS = 5
_CLOSED = "This mind is closed. Start another with Mind.start()."


class Bridge:
    """An event loop on a thread of its own. Ctrl-C in a caller cancels what it was waiting for."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._admitting = threading.Lock()
        self._is_closed = False
        self._pumping: set[Future[None]] = set()

    def close(self) -> None:
        """Other threads that are waiting on it get an error."""
        with self._admitting:
            self._is_closed = True
        asyncio.run_coroutine_threadsafe(_cancel_the_rest(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        for pumping in list(self._pumping):
            pumping.cancel()
        self._loop.close()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        async def once() -> AsyncGenerator[T]:
            yield await work

        try:
            (result,) = self.iterate(once())
        except UnavailableError:
            work.close()
            raise
        return result

    def iterate(self, stream: AsyncGenerator[T]) -> Generator[T]:
        items: queue.SimpleQueue[list[T]] = queue.SimpleQueue()
        pumping, ended = self._pump(stream, items.put)
        try:
            while batch := items.get():
                yield batch[0]
            _raise_for(pumping)
        finally:
            if not pumping.done() and pumping.cancel():
                ended.wait(CLEAN_UP_SECONDS)

    async def relay(self, stream: AsyncGenerator[T]) -> AsyncGenerator[T]:
        """`iterate`, for a caller on another event loop."""
        items: asyncio.Queue[list[T]] = asyncio.Queue()
        callers = asyncio.get_running_loop()
        pumping, ended = self._pump(
            stream, lambda batch: callers.call_soon_threadsafe(items.put_nowait, batch)
        )
        try:
            while batch := await items.get():
                yield batch[0]
            _raise_for(pumping)
        finally:
            if not pumping.done() and pumping.cancel():
                await asyncio.to_thread(ended.wait, CLEAN_UP_SECONDS)

    def _pump(
        self, stream: AsyncGenerator[T], put: Callable[[list[T]], object]
    ) -> tuple[Future[None], threading.Event]:
        """Puts each item in a list of its own, and then an empty list."""
        ended = threading.Event()

        async def pump() -> None:
            try:
                async with aclosing(stream):
                    async for item in stream:
                        put([item])
            finally:
                ended.set()

        with self._admitting:
            if self._is_closed:
                raise UnavailableError(_CLOSED)
            pumping = asyncio.run_coroutine_threadsafe(pump(), self._loop)
            self._pumping.add(pumping)
        pumping.add_done_callback(self._pumping.discard)
        # Also if it was cancelled before it began.
        pumping.add_done_callback(lambda _: put([]))
        return pumping, ended


def _raise_for(pumping: Future[None]) -> None:
    if pumping.cancelled():
        raise UnavailableError(_CLOSED)
    pumping.result()


async def _cancel_the_rest() -> None:
    if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=CLEAN_UP_SECONDS)
