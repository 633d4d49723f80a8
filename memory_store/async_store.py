"""One user's memory, from asynchronous Python."""

import os
from inspect import get_annotations
from typing import TYPE_CHECKING, Any, Self

from nca.memory_store.awaited import AsyncWrapper, Opening, awaited, on_threads
from nca.memory_store.clock import Clock, system_clock
from nca.memory_store.knowledge.sleep.own_model import Model, sleep_with
from nca.memory_store.knowledge.sleep.steps import SleepReport
from nca.memory_store.memory import Memory
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.store import OPERATIONS, MemoryStore


class AsyncMemoryStore(AsyncWrapper[MemoryStore], Memory):
    """The same methods, awaited. In a folder: `AsyncMemoryStore(folder.user(name))`."""

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        settings: MemorySettings | None = None,
        encoder: Encoder | None = None,
        clock: Clock = system_clock,
    ) -> Opening[Self]:
        return Opening(
            lambda: cls(MemoryStore.open(path, settings=settings, encoder=encoder, clock=clock))
        )

    async def sleep(self, model: Model | None = None, *, calls: int | None = None) -> SleepReport:
        """An asynchronous model runs on the caller's event loop. Cancelling loses nothing."""
        store = self.blocking
        return await sleep_with(store.sleeping, store._file.clock(), model, calls)

    if not TYPE_CHECKING:

        def __getattr__(self, group: str) -> Any:
            if group not in get_annotations(MemoryStore):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {group!r}")
            return getattr(on_threads(self.blocking), group)


# Real methods, so that `help()` and mocks find them with their signatures.
for _name in OPERATIONS.repeatable.keys() & vars(MemoryStore).keys():
    setattr(AsyncMemoryStore, _name, awaited(getattr(MemoryStore, _name)))
