"""One user's memory, from asynchronous Python."""

import os
from typing import Self

from nca.memory_store.awaited import Awaited, Opening, awaited
from nca.memory_store.clock import Clock, system_clock
from nca.memory_store.knowledge.sleep.library import Model, sleep_with
from nca.memory_store.knowledge.sleep.run import SleepReport
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.store import MemoryStore


class AsyncMemoryStore(Awaited[MemoryStore]):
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
        return await sleep_with(self.blocking._parts, model, calls)

    remember = awaited(MemoryStore.remember)
    recall = awaited(MemoryStore.recall)
    context = awaited(MemoryStore.context)
    facts = awaited(MemoryStore.facts)
    fact_history = awaited(MemoryStore.fact_history)
    edit_fact = awaited(MemoryStore.edit_fact)
    remove_fact = awaited(MemoryStore.remove_fact)
    themes = awaited(MemoryStore.themes)
    story = awaited(MemoryStore.story)
    portrait = awaited(MemoryStore.portrait)
    get = awaited(MemoryStore.get)
    memories = awaited(MemoryStore.memories)
    conversations = awaited(MemoryStore.conversations)
    edit = awaited(MemoryStore.edit)
    pin = awaited(MemoryStore.pin)
    forget = awaited(MemoryStore.forget)
    about = awaited(MemoryStore.about)
    forget_conversation = awaited(MemoryStore.forget_conversation)
    forget_all = awaited(MemoryStore.forget_all)
    import_file = awaited(MemoryStore.import_file)
    imports = awaited(MemoryStore.imports)
    forget_import = awaited(MemoryStore.forget_import)
    export = awaited(MemoryStore.export)
