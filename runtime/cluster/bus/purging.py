"""Takes a user's cues out of Redis when something that they may quote is forgotten."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.memory_store.store import MemoryStore


@contextmanager
def purging_cues(
    store: "MemoryStore", user_key: str, settings: Settings, redis_url: str | None = None
) -> Iterator[None]:
    """Around any use of a store, on a shard or in a command. It blocks.

    Whatever erases or changes text advances the store's epoch, which voids every earlier cue.
    Without `redis_url`, it is that of whichever runtime is serving the data folder by then.
    """
    epoch = store.upkeep.epoch()
    try:
        yield
    finally:
        if store.upkeep.epoch() != epoch:
            purge_cues(user_key, settings, redis_url)


def purge_cues(user_key: str, settings: Settings, redis_url: str | None) -> None:
    if url := redis_url or RunFolder(settings.data_dir).redis_url() or settings.redis_url:
        from nca.runtime.cluster.bus.streams import delete_cues

        delete_cues(url, settings.namespace, user_key)
