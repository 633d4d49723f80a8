"""The actor that is one shard, and keeps up the work that its users' files owe."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

import structlog

from nca.memory_store.errors import NcaError
from nca.memory_store.jobs import R
from nca.memory_store.search.encoder import warm_up
from nca.runtime.cluster import layout
from nca.runtime.cluster.actors import names
from nca.runtime.cluster.actors.base import Actor, ActorStatus
from nca.runtime.cluster.actors.links import reasoner_for, shard_links
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.cluster.shards.shard import Shard
from nca.runtime.settings import Settings
from nca.runtime.upkeep.background_jobs import SWEEP_SECONDS, BackgroundJobs

# Jobs wait on disks and locks, and a few long imports must not keep everyone else out.
THREADS = 32
START_UP_SECONDS = 10
MOUNT_RETRY_SECONDS = 2
# A copy that has lain aside for so long belongs to no move under way.
STALLED_MOVE_SECONDS = 300

logger = structlog.get_logger()


class MemoryActor(Actor, Shard):
    def __init__(self, name: str, settings: Settings) -> None:
        Actor.__init__(self, name, settings)
        Shard.__init__(self, names.number_of(name), settings, shard_links(settings))
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        self._is_witnessed = bool(settings.address and not self.tenure.number)
        if self._is_witnessed:
            self.tenure.label = layout.root_label(settings.namespace)
        reasoner = reasoner_for(name, settings)
        folder = self.tenure.volume.path
        self._chores = BackgroundJobs(
            self.shelf, folder, settings, reasoner.ask, reasoner.idle, reasoner.light_card
        )
        warm_up(self.shelf.encoder)
        self.spawn(_load_graph_library())
        self.spawn(self._keep_up())

    async def status(self) -> ActorStatus:
        """A shard without its files serves nobody."""
        await self.tenure.mount()
        return await super().status()

    async def mount(self, reclaim: bool = False) -> str | None:
        label = await super().mount(reclaim)
        if label and self._is_witnessed:
            await asyncio.to_thread(layout.publish_root_label, self.settings.namespace, label)
        return label

    async def run(
        self,
        user: str,
        job: Callable[..., R],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
    ) -> R:
        try:
            return await super().run(user, job, args, kwargs, name)
        finally:
            if self.shelf.is_open(user):
                self._chores.touch(user)

    async def pending(self) -> int:
        """Stored messages that have no vector yet."""
        return await self._chores.unencoded()

    async def close(self) -> None:
        if self.settings.address:
            RunFolder(self.settings.data_dir).forget_cluster()
        await asyncio.to_thread(self.shelf.close)

    async def _keep_up(self) -> None:
        born = time.time()
        await self._wait_for_files()
        self.spawn(self._chores.run())
        while True:
            try:
                # What is older than this process was left by an earlier one.
                await self.tidy(min(STALLED_MOVE_SECONDS, time.time() - born))
            except NcaError as error:
                logger.warning("move_not_settled", reason=str(error))
            await asyncio.sleep(SWEEP_SECONDS)

    async def _wait_for_files(self) -> None:
        """Whoever asks for a user meanwhile is told what is wrong."""
        trouble = None
        while True:
            try:
                await self.mount()
                if self.settings.address:
                    RunFolder(self.settings.data_dir).note_cluster(self.settings.redis_url or "")
                return
            except NcaError as error:
                if str(error) != trouble:
                    logger.warning("shard_not_mounted", reason=(trouble := str(error)))
            await asyncio.sleep(MOUNT_RETRY_SECONDS)


async def _load_graph_library() -> None:
    """After start-up, and with luck before the first turn that names somebody."""
    await asyncio.sleep(START_UP_SECONDS)
    await asyncio.to_thread(import_module, "networkx")
