"""Blocking objects, awaited. Each call runs on a thread, so that the event loop never waits."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Generator
from contextlib import AbstractAsyncContextManager
from functools import cache, wraps
from typing import Any, Concatenate, Generic, Protocol, Self, TypeVar

from nca.memory_store.operations import OperationTable, P, R

# Takes an operation's name, its arguments and its keywords to wherever it runs.
Send = Callable[[str, tuple[Any, ...], dict[str, Any]], Coroutine[Any, Any, Any]]


class ByName:
    """Turns `proxy.turns.close(a, b=c)` into `send("turns.close", (a,), {"b": c})`."""

    def __init__(self, send: Send, name: str = "") -> None:
        self._send = send
        self._name = name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return ByName(self._send, f"{self._name}.{name}" if self._name else name)

    def __call__(self, *args: object, **kwargs: object) -> Coroutine[Any, Any, Any]:
        return self._send(self._name, args, kwargs)


def on_threads(target: object) -> Any:
    """The operations of a store or a group that this process has open. Annotate the result."""
    table = _table_of(type(target))

    async def send(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return await asyncio.to_thread(table.method(target, name), *args, **kwargs)

    return ByName(send)


_table_of: Callable[[type], OperationTable] = cache(OperationTable)


class _Closable(Protocol):
    def close(self) -> None: ...


S = TypeVar("S", bound=_Closable)


class AsyncWrapper(Generic[S]):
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
) -> Callable[Concatenate[AsyncWrapper[S], P], Coroutine[Any, Any, R]]:
    @wraps(method)
    async def call(self: AsyncWrapper[S], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await asyncio.to_thread(method, self.blocking, *args, **kwargs)

    return call


A = TypeVar("A", bound=AsyncWrapper[Any])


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
