"""The same methods, awaited. Each call runs on a thread, so that the event loop never waits."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from functools import wraps
from typing import Any, Concatenate, Generic, Protocol, Self, TypeVar

from nca.memory_store.jobs import P, R


class _Closable(Protocol):
    def close(self) -> None: ...


S = TypeVar("S", bound=_Closable)


class Awaited(Generic[S]):
    """`blocking` is the object whose methods are awaited."""

    def __init__(self, blocking: S) -> None:
        self.blocking = blocking

    async def close(self) -> None:
        await asyncio.to_thread(self.blocking.close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


def awaited(
    method: Callable[Concatenate[S, P], R],
) -> Callable[Concatenate[Awaited[S], P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: Awaited[S], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self.blocking, *args, **kwargs)

    return call


A = TypeVar("A", bound=Awaited[Any])


class Opening(Awaitable[A], AbstractAsyncContextManager[A]):
    """For `await`, or for `async with`."""

    def __init__(self, make: Callable[[], A]) -> None:
        self._make = make

    def __await__(self) -> Generator[Any, None, A]:
        return asyncio.to_thread(self._make).__await__()

    async def __aenter__(self) -> A:
        self._opened = await self
        return self._opened

    async def __aexit__(self, *_: object) -> None:
        await self._opened.close()
