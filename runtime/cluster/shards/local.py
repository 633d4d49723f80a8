"""A data folder's shards inside this process, for a command that starts no Ray."""

from collections.abc import AsyncGenerator
from functools import cache
from typing import Any

from nca.memory_store.storage.shards.register import Register
from nca.runtime.cluster.shards.routing import Router
from nca.runtime.cluster.shards.shard import Shard
from nca.runtime.settings import Settings


class LocalShard:
    answering = True

    def __init__(self, shard: Shard) -> None:
        self.shard = shard

    async def call(self, method: str, *args: object) -> Any:
        return await getattr(self.shard, method)(*args)

    call_once = call

    def stream_once(self, method: str, *args: object) -> AsyncGenerator[Any]:
        stream: AsyncGenerator[Any] = getattr(self.shard, method)(*args)
        return stream


def local_shards(settings: Settings) -> Router:
    """As many as the folder has had, if that is more than the settings say."""
    register = Register(settings.data_dir)
    count = max(settings.cluster.shards, *(n + 1 for n in _enrolled(register)))
    cluster = settings.cluster.model_copy(update={"shards": count})
    settings = settings.model_copy(update={"cluster": cluster})

    @cache
    def peers(number: int) -> LocalShard:
        return LocalShard(Shard(number, settings, peers))

    return Router(peers, count)


def _enrolled(register: Register) -> list[int]:
    return list(register.labels()) if register.exists() else [0]
