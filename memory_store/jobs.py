"""What background work is given: a way to one user's file, and a way to ask a model."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Protocol, TypeVar

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

P = ParamSpec("P")
R = TypeVar("R")


class Memory(Protocol):
    def run(
        self, job: "Callable[Concatenate[Parts, P], R]", /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[R]:
        """Call a module-level function beside one user's file, wherever that is."""


class LocalMemory:
    """A file that this process has open. Jobs run in the caller's thread, or `aside` on another."""

    def __init__(self, parts: "Parts", *, aside: bool = False) -> None:
        self._parts = parts
        self._aside = aside

    async def run(
        self, job: "Callable[Concatenate[Parts, P], R]", /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        if self._aside:
            return await asyncio.to_thread(job, self._parts, *args, **kwargs)
        return job(self._parts, *args, **kwargs)
