"""Imports and exports whose file is on the caller's node, which may not be the shard's."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from nca.memory_store.storage import disk
from nca.runtime.cluster.shards import file_transfer as parcels
from nca.runtime.cluster.shards.peers import Peer
from nca.runtime.cluster.shards.routing import Router

# What runs beside the user's file, the method that it calls, and that method's keywords.
Job = tuple[Callable[..., Any], Callable[..., Any], dict[str, Any]]


async def to_the_shard(router: Router, user: str, job: Job, path: Path) -> Any:
    async def carry(shard: Peer) -> Any:
        async with parcels.held(shard) as parcel:
            with disk.explained(path), path.open("rb") as file:
                await parcels.upload(file, shard, parcel)
            return await _run(shard, user, job, parcel)

    return await router.at_home(user, carry)


async def from_the_shard(router: Router, user: str, job: Job, path: Path) -> None:
    async def carry(shard: Peer) -> None:
        async with parcels.held(shard) as parcel:
            await _run(shard, user, job, parcel)
            with disk.explained(path), disk.whole_file(path) as file:
                await parcels.download(shard, parcel, file)

    await router.at_home(user, carry)


BY_METHOD = {"import_file": to_the_shard, "export": from_the_shard}


async def _run(shard: Peer, user: str, job: Job, parcel: parcels.Parcel) -> Any:
    runner, method, keywords = job
    return await shard.call_once("run", user, runner, (method, parcel), keywords)
