"""Gathers what tasks ask for at the same moment, since a round trip costs more than its load."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Batcher(Generic[T, R]):
    """A batch is sent as soon as the tasks that are ready have run, so nobody waits for it."""

    def __init__(self, send: Callable[[list[T]], Awaitable[R]]) -> None:
        self._send = send
        self._items: list[T] = []
        self._sending: asyncio.Task[R]

    async def add(self, item: T) -> tuple[int, R]:
        """The item's place in its batch, and the answer to the whole batch."""
        if not (place := len(self._items)):
            self._sending = asyncio.create_task(self._flush())
        self._items.append(item)
        return place, await asyncio.shield(self._sending)

    async def _flush(self) -> R:
        items, self._items = self._items, []
        return await self._send(items)


async def as_they_come(stream: AsyncGenerator[T]) -> AsyncGenerator[tuple[list[T], bool]]:
    """All the items that are waiting, and whether the stream has ended well with them."""
    waiting: list[T] = []
    has_news = asyncio.Event()

    async def read() -> None:
        try:
            async with aclosing(stream):
                async for item in stream:
                    waiting.append(item)
                    has_news.set()
        finally:
            has_news.set()

    reading = asyncio.create_task(read())
    try:
        while True:
            await has_news.wait()
            has_news.clear()
            items, has_ended = waiting.copy(), reading.done()
            waiting.clear()
            is_last = has_ended and not reading.exception()
            if items or is_last:
                yield items, is_last
            if has_ended:
                reading.result()
                return
    finally:
        reading.cancel()
        await asyncio.gather(reading, return_exceptions=True)
