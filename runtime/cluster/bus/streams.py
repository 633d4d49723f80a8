"""The stream of finished turns, and each conversation's stream of cues."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import redis
import structlog
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError, ResponseError

from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import Record
from nca.runtime.cluster.batching import Batcher
from nca.runtime.loop.bus import Place
from nca.runtime.settings import BusSettings
from nca.subminds.contract import Cue, Finding

TURNS_KEPT = 1000
# Each round of reads waits in line at a shard, so with fewer a submind falls behind under load.
TURNS_AT_ONCE = 128
CUES_KEPT = 64
# A cue from more turns ago is stale.
CUE_TURNS = 3
BLOCK_SECONDS = 4
# Longer than a turn would wait, since what is left behind was meant to be forgotten.
PURGE_SECONDS = 10
MOST_CONNECTIONS = 4096

logger = structlog.get_logger()


class _Posted(Record):
    submind: str
    from_turn: int
    # The memory's epoch when the submind read it. Forgetting moves it, and so voids the cue.
    epoch: int
    finding: Finding | None


class Bus:
    def __init__(self, url: str, namespace: str, settings: BusSettings) -> None:
        self._url = url
        self._redis = _client(url)
        self._former: list[Redis] = []
        self._namespace = namespace
        self._turns = f"{namespace}:turns"
        self._settings = settings
        self._appends = Batcher(self._append_all)

    async def close(self) -> None:
        for client in (*self._former, self._redis):
            await client.aclose()

    def redirect(self, url: str) -> None:
        """Any thread may call this."""
        if url != self._url:
            self._former.append(self._redis)
            self._url, self._redis = url, _client(url)

    async def check(self) -> None:
        try:
            await self._redis.ping()
        except (RedisError, OSError) as error:
            raise UnavailableError(f"Cannot use Redis: {error} Check NCA_REDIS_URL.") from None

    async def announce(self, place: Place) -> None:
        await self._appends.add((self._turns, place, TURNS_KEPT))

    async def post(self, place: Place, submind: str, epoch: int, finding: Finding | None) -> None:
        """Silence is posted too, since it clears what the submind said before."""
        posted = _Posted(submind=submind, from_turn=place.number, epoch=epoch, finding=finding)
        await self._appends.add((self._cues(place), posted, CUES_KEPT))

    async def cues_before(self, place: Place, epoch: int) -> list[Cue]:
        """Each submind's newest cue, delivered once. Whatever has not arrived is not waited for."""
        entries = []
        async with self._best_effort(), self._redis.pipeline() as pipe:
            pipe.xrange(self._cues(place))
            pipe.delete(self._cues(place))
            entries, _ = await pipe.execute()
        posts = [_Posted.model_validate_json(fields[b"json"]) for _, fields in entries]
        newest = {
            post.submind: post
            for post in sorted(posts, key=lambda post: post.from_turn)
            if 0 < place.number - post.from_turn <= CUE_TURNS
        }
        return [
            Cue(**dict(post.finding), submind=post.submind, from_turn=post.from_turn)
            for post in newest.values()
            if post.finding and post.epoch == epoch
        ]

    async def withdraw_cues(self, place: Place) -> None:
        async with self._best_effort(PURGE_SECONDS):
            await self._redis.delete(self._cues(place))

    async def purge(self, user_key: str) -> None:
        async with self._best_effort(PURGE_SECONDS):
            async for key in self._redis.scan_iter(f"{self._namespace}:cues:{user_key}:*", 1000):
                await self._redis.delete(key)

    async def finished_turns(self, group: str, reader: str) -> AsyncIterator[list[Place]]:
        """For ever. A reader that has fallen behind gets only each conversation's newest turn.

        Turns that are waiting come together. The readers of one group share the turns between them.
        """
        while True:
            try:
                entries = await self._read(group, reader)
            except (RedisError, OSError) as error:
                logger.warning("bus_unreachable", error=type(error).__name__)
                await asyncio.sleep(1)
                continue
            places = [Place.model_validate_json(fields[b"json"]) for _, fields in entries]
            newest = list({(p.user, p.conversation): p for p in places}.values())
            for start in range(0, len(newest), TURNS_AT_ONCE):
                yield newest[start : start + TURNS_AT_ONCE]

    async def _read(self, group: str, reader: str) -> Any:
        try:
            streams: Any = await self._redis.xreadgroup(
                group, reader, {self._turns: ">"}, block=1000 * BLOCK_SECONDS, noack=True
            )
        except ResponseError:
            # The stream expired or Redis restarted, and the group went with it.
            async with self._redis.pipeline() as pipe:
                pipe.xgroup_create(self._turns, group, "0", mkstream=True)
                pipe.expire(self._turns, self._settings.expire_seconds)
                outcomes = await pipe.execute(raise_on_error=False)
            # Another reader of the group may have been first.
            for outcome in outcomes:
                if isinstance(outcome, ResponseError) and "BUSYGROUP" not in str(outcome):
                    raise outcome from None
            return []
        return streams[0][1] if streams else []

    def _cues(self, place: Place) -> str:
        return f"{self._namespace}:cues:{place.user}:{place.conversation}"

    async def _append_all(self, entries: list[tuple[str, Record, int]]) -> None:
        """Each is a stream, what to add to it, and the length to keep it to."""
        async with self._best_effort(), self._redis.pipeline() as pipe:
            for stream, record, length in entries:
                fields: Any = {"json": record.model_dump_json()}
                pipe.xadd(stream, fields, maxlen=length, approximate=False)
                pipe.expire(stream, self._settings.expire_seconds)
            await pipe.execute()

    @asynccontextmanager
    async def _best_effort(self, seconds: float = 0) -> AsyncIterator[None]:
        """Losing Redis costs some cues and nothing else."""
        try:
            async with asyncio.timeout(max(seconds, self._settings.timeout_seconds)):
                yield
        except (RedisError, OSError) as error:
            logger.warning("bus_unreachable", error=type(error).__name__)


def delete_cues(url: str, namespace: str, user_key: str) -> None:
    """Blocks. Cues that cannot be reached now are void already, and expire."""
    timeouts = {"socket_timeout": PURGE_SECONDS, "socket_connect_timeout": BLOCK_SECONDS}
    try:
        with redis.Redis.from_url(url, retry=None, protocol=2, **timeouts) as client:
            for key in client.scan_iter(f"{namespace}:cues:{user_key}:*", 1000):
                client.delete(key)
    except (RedisError, OSError) as error:
        logger.warning("bus_unreachable", error=type(error).__name__)


def _client(url: str) -> Redis:
    return Redis.from_url(
        url,
        socket_timeout=2 * BLOCK_SECONDS,
        socket_connect_timeout=BLOCK_SECONDS,
        retry=Retry(NoBackoff(), 1),
        max_connections=MOST_CONNECTIONS,
        protocol=2,
    )
