"""All of a data folder's actors as one process reaches them, and how they are doing."""

import asyncio
from contextlib import suppress
from datetime import datetime
from typing import cast

from nca.memory_store.errors import NcaError
from nca.memory_store.records import Record
from nca.memory_store.storage import disk
from nca.memory_store.storage.paths import shards_folder, users_folder
from nca.memory_store.storage.shards.register import Register
from nca.runtime.cluster import names
from nca.runtime.cluster.clients.actor import ActorClient, shard_clients
from nca.runtime.cluster.clients.health import ActorStatus
from nca.runtime.cluster.clients.reasoner import ReasonerPool
from nca.runtime.cluster.gathering import Gatherer
from nca.runtime.cluster.shards.routing import Router
from nca.runtime.loop.perception.perceived import Perceived
from nca.runtime.models.usage import ByHost
from nca.runtime.settings import Settings

STATUS_SECONDS = 1.5
START_SECONDS = 180
# For those without which turns can still be served.
OTHERS_START_SECONDS = 30


class Status(Record):
    actors: tuple[ActorStatus, ...]
    pending: int


class PerceptionClient(ActorClient):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        self._gatherer = Gatherer(self, "perceive")

    async def __call__(self, text: str, at: datetime) -> Perceived:
        return cast(Perceived, await self._gatherer.call((text, at)))


class ActorGroup:
    def __init__(self, settings: Settings) -> None:
        self.perception = PerceptionClient(names.PERCEPTION, settings)
        self.reasoner = ReasonerPool(settings)
        self.light = ReasonerPool(settings, "light")
        self.shard = shard_clients(settings)
        self.router = Router(self.shard, settings.cluster.shards, is_remote=bool(settings.address))
        # Whether this node's data folder is the one with shard 0's files and the keys.
        self.is_at_root = True
        self._last_seen: dict[str, ActorStatus] = {}
        self.follow(settings)

    def follow(self, settings: Settings) -> None:
        self._settings = settings
        self.router.count = settings.cluster.shards
        self.reasoner.follow(settings)
        self.light.follow(settings)
        self._subminds = [
            ActorClient(name, settings) for name in names.submind_replicas(settings.cluster)
        ]

    @property
    def shards(self) -> list[ActorClient]:
        return [self.shard(number) for number in range(self.router.count)]

    async def wait_for_redis(self) -> None:
        if self._settings.address:
            redis = ActorClient(names.REDIS, self._settings)
            if await redis.reach(START_SECONDS):
                await redis.call("ready")

    async def wait_for_turns(self) -> None:
        """Raises with the reason if shard 0 is not on its files."""
        essential = (self.perception, self.shard(0), self.reasoner.members[0])
        await asyncio.gather(*(client.reach(START_SECONDS) for client in essential))
        await asyncio.gather(*(client.call("ping") for client in essential))
        label = await self.shard(0).call("mount")
        if self._settings.address:
            self._locate_this_node(label)

    async def wait_for_the_rest(self, seconds: float = OTHERS_START_SECONDS) -> None:
        async def started(client: ActorClient) -> None:
            if await client.reach(seconds):
                await self._probe(client, seconds)

        await asyncio.gather(*map(started, self._everyone()))

    async def healthy(self) -> bool:
        """One shard's being down must not take every gateway out of a load balancer."""
        kinds: tuple[list[ActorClient], ...] = (
            [self.perception],
            self.shards,
            self.reasoner.members,
        )
        return all(await asyncio.gather(*map(self._any_alive, kinds)))

    async def status(self, seconds: float = STATUS_SECONDS) -> Status:
        actors = await asyncio.gather(
            *(self._probe(client, seconds) for client in self._everyone())
        )
        alive = {actor.name for actor in actors if actor.alive}
        pending = await asyncio.gather(*(_pending(s) for s in self.shards if s.name in alive))
        return Status(actors=tuple(actors), pending=sum(pending))

    async def problem_with(self, name: str) -> str:
        """Why an actor is not serving."""
        try:
            for shard in self.shards:
                if shard.name == name and shard.answering:
                    await shard.call("mount")
        except NcaError as error:
            return str(error)
        return f"{name} has not started. Check that its node has joined the cluster."

    async def usage(self) -> ByHost:
        """From the reasoners that answer, each of which counts in its own node's data folder."""
        spent: ByHost = {}
        for client in self.reasoner.members:
            with suppress(NcaError, TimeoutError):
                spent |= await asyncio.wait_for(client.call("usage"), STATUS_SECONDS)
        return spent

    def _everyone(self) -> list[ActorClient]:
        return [self.perception, *self.shards, *self.reasoner.members, *self._subminds]

    async def _any_alive(self, clients: list[ActorClient]) -> bool:
        for probe in asyncio.as_completed([self._probe(client) for client in clients]):
            if (await probe).alive:
                return True
        return False

    async def _probe(self, client: ActorClient, seconds: float = STATUS_SECONDS) -> ActorStatus:
        """An actor that does not answer is shown where it was last seen."""
        try:
            self._last_seen[client.name] = await asyncio.wait_for(client.call("status"), seconds)
        except (NcaError, TimeoutError):
            last = self._last_seen.get(client.name, ActorStatus(name=client.name))
            return last.model_copy(update={"alive": False})
        return self._last_seen[client.name]

    def _locate_this_node(self, root_label: str) -> None:
        data_dir = self._settings.data_dir
        register = Register(data_dir)
        self.is_at_root = register.exists() and register.labels()[0] == root_label
        if not (self.is_at_root or users_folder(data_dir).exists()):
            # So that a command here that opens files itself does not take every user for new.
            with suppress(OSError):
                disk.make_folder(shards_folder(data_dir))


async def _pending(shard: ActorClient) -> int:
    try:
        return int(await asyncio.wait_for(shard.call("pending"), STATUS_SECONDS))
    except (NcaError, TimeoutError):
        return 0
