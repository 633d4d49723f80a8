"""Takes a user's cues out of Redis when something that they may quote is forgotten."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.memory_store.store import MemoryStore


@contextmanager
def purging_cues(store: "MemoryStore", user_key: str, settings: Settings) -> Iterator[None]:
    """Around any use of a store, on a shard or in a command. It blocks.

    Whatever erases or changes text advances the store's epoch, which voids every earlier cue.
    """
    epoch = store.upkeep.epoch()
    try:
        yield
    finally:
        if store.upkeep.epoch() != epoch:
            purge_cues(user_key, settings)


def purge_cues(user_key: str, settings: Settings) -> None:
    if url := RunFolder(settings.data_dir).redis_url() or settings.redis_url:
        from nca.runtime.cluster.bus.streams import delete_cues

        delete_cues(url, settings.namespace, user_key)
