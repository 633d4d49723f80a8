"""The actor that is one shard, and runs its users' pending background jobs."""

import asyncio
import time
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import structlog

from nca.memory_store.errors import NcaError
from nca.memory_store.knowledge.facts.rules import statements
from nca.memory_store.search.encoder import warm_up
from nca.runtime.cluster import layout, names
from nca.runtime.cluster.actors.base import Actor
from nca.runtime.cluster.bus.purging import purge_cues
from nca.runtime.cluster.clients.actor import shard_clients
from nca.runtime.cluster.clients.health import ActorStatus
from nca.runtime.cluster.clients.reasoner import reasoner_for
from nca.runtime.cluster.gathering import Outcomes
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.cluster.shards.peers import OperationCall
from nca.runtime.cluster.shards.shard import Shard
from nca.runtime.settings import Settings
from nca.runtime.upkeep.background_jobs import SWEEP_SECONDS, BackgroundJobs

# Operations wait on disks and locks, and a few long imports must not keep everyone else out.
THREADS = 32
MOUNT_RETRY_SECONDS = 2
# A copy that was set aside so long ago belongs to no move under way.
STALLED_MOVE_SECONDS = 300
# The turn's end wakes its user's jobs. If it never comes, the sweep finds the changed file.
_MID_TURN = ("turns.open", "turns.context", "turns.renew")
_OF_SUBMINDS = ("remarks.", "upkeep.epoch")

logger = structlog.get_logger()


class MemoryActor(Actor, Shard):
    def __init__(self, name: str, settings: Settings) -> None:
        Actor.__init__(self, name, settings)
        Shard.__init__(self, names.number_of(name), settings, shard_clients(settings))
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        self._publishes_label = bool(settings.address and not self.ownership.number)
        if self._publishes_label:
            self.ownership.label = layout.root_label(settings.namespace)
        reasoner = reasoner_for(name, settings)
        folder = self.ownership.volume.path
        self._jobs = BackgroundJobs(
            self.stores, folder, settings, reasoner.ask, reasoner.idle, reasoner.light_card
        )
        warm_up(self.stores.encoder)
        statements("I compile the rules now, not in the first turn.", None)
        self.spawn(self._maintain())

    async def status(self) -> ActorStatus:
        """A shard without its files serves nobody."""
        await self.ownership.mount()
        return await super().status()

    async def mount(self, reclaim: bool = False) -> str | None:
        label = await super().mount(reclaim)
        if label and self._publishes_label:
            await asyncio.to_thread(layout.publish_root_label, self.settings.namespace, label)
        return label

    async def perform(self, call: OperationCall) -> Any:
        try:
            return await super().perform(call)
        finally:
            self._wake_jobs(call)

    async def perform_together(self, calls: list[OperationCall]) -> AsyncGenerator[Outcomes]:
        async for outcomes in super().perform_together(calls):
            for place in outcomes:
                self._wake_jobs(calls[place])
            yield outcomes

    async def pending(self) -> int:
        """Stored messages that have no vector yet."""
        return await self._jobs.unencoded()

    async def close(self) -> None:
        if self.settings.address:
            RunFolder(self.settings.data_dir).forget_cluster()
        await asyncio.to_thread(self.stores.close)

    def _wake_jobs(self, call: OperationCall) -> None:
        may_leave_work = not call.operation.startswith(_MID_TURN + _OF_SUBMINDS)
        if may_leave_work and self.stores.is_open(call.user):
            self._jobs.add(call.user)

    async def _maintain(self) -> None:
        born = time.time()
        await self._wait_for_files()
        self.spawn(self._jobs.run())
        self.spawn(asyncio.to_thread(self._purge_after_crash))
        while True:
            try:
                # What is older than this process was left by an earlier one.
                await self.clean_up(min(STALLED_MOVE_SECONDS, time.time() - born))
            except NcaError as error:
                logger.warning("move_not_settled", reason=str(error))
            await asyncio.sleep(SWEEP_SECONDS)

    def _purge_after_crash(self) -> None:
        """An earlier process may have died between forgetting and purging."""
        for user in self.stores.left_open():
            purge_cues(user, self.settings, self.settings.redis_url)

    async def _wait_for_files(self) -> None:
        """Whoever asks for a user meanwhile is told what is wrong."""
        problem = None
        while True:
            try:
                await self.mount()
                if self.settings.address:
                    RunFolder(self.settings.data_dir).note_cluster(self.settings.redis_url or "")
                return
            except NcaError as error:
                if str(error) != problem:
                    logger.warning("shard_not_mounted", reason=(problem := str(error)))
            await asyncio.sleep(MOUNT_RETRY_SECONDS)
