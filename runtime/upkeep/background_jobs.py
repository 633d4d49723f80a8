"""Runs the pending jobs of one shard's users: encoding, recycling, reading and sleep."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, cast

import structlog

from nca.memory_store.awaited import ByName
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.knowledge.calls import GetProfile
from nca.memory_store.memory import Memory
from nca.memory_store.open_stores import OpenStores
from nca.memory_store.storage.due_times import DueTimes
from nca.memory_store.store import OPERATIONS
from nca.runtime.models.chat import ChatRequest, ModelCard
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.upkeep.job_queue import JobQueue, Step
from nca.runtime.upkeep.sleep import profile_of, read_a_little, sleep_a_little

# So many files are checked, so often, for what another process or a dead shard has written.
SWEEP_FILES = 500
SWEEP_SECONDS = 10
RETRY_ENCODING_SECONDS = 20
MODEL_STEPS = (read_a_little, sleep_a_little)

logger = structlog.get_logger()


class BackgroundJobs:
    def __init__(
        self,
        stores: OpenStores,
        folder: Path,
        settings: Settings,
        send: Callable[[ChatRequest], Awaitable[str]],
        idle: Callable[[], Awaitable[None]],
        card: Callable[[], Awaitable[ModelCard]],
    ) -> None:
        self._stores = stores
        self._ask = Asker(send)
        self._profile = profile_of(settings, card)
        self._unencoded: set[str] = set()
        self._due_times = due_times = DueTimes(folder / "run" / "timetable.db")
        self._queues = [
            JobQueue("encode", due_times, [self._encode], self._encoding_delay),
            JobQueue("recycle", due_times, [], lambda user: self._memory(user).upkeep.recycle()),
        ]
        if settings.background.enabled:
            steps = [self._with_model(step) for step in MODEL_STEPS]
            self._queues.append(JobQueue("model", due_times, steps, self._model_delay, idle))
        # Under other settings, a file that has not changed may need other jobs.
        self._settings_stamp = f"{settings.memory.encoder} {settings.background.enabled}"

    def add(self, user: str) -> None:
        """Their memory has been used, so there may be work."""
        for queue in self._queues:
            queue.add(user)

    async def run(self) -> None:
        for user in await asyncio.to_thread(self._stores.left_open):
            self.add(user)
        await asyncio.gather(self._sweep(), *(queue.run() for queue in self._queues))

    async def unencoded(self) -> int:
        users = self._unencoded | set(self._stores.open_users())
        counts = [self._memory(user).upkeep.unencoded() for user in users]
        return sum(
            n for n in await asyncio.gather(*counts, return_exceptions=True) if isinstance(n, int)
        )

    def _memory(self, user: str) -> Memory:
        """It never closes the file of somebody who is talking, to make room."""

        def perform(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            with self._stores.borrow(user, keep_open=False) as store:
                return OPERATIONS.method(store, name)(*args, **kwargs)

        return cast(Memory, ByName(lambda *call: asyncio.to_thread(perform, *call)))

    def _with_model(self, step: Callable[[Memory, Ask, GetProfile], Awaitable[bool]]) -> Step:
        return lambda user: step(self._memory(user), self._ask, self._profile)

    async def _encode(self, user: str) -> bool:
        self._unencoded.discard(user)
        if tried := await self._memory(user).upkeep.encode():
            self._unencoded.add(user)
        return bool(tried)

    async def _encoding_delay(self, user: str) -> float:
        if await self._memory(user).upkeep.unencoded():
            self._unencoded.add(user)
            return RETRY_ENCODING_SECONDS
        return float("inf")

    async def _model_delay(self, user: str) -> float:
        return await self._memory(user).background.seconds_until_due()

    async def _sweep(self) -> None:
        while True:
            try:
                stamps = await asyncio.to_thread(self._stores.next_stamps, SWEEP_FILES)
            except OSError as error:
                logger.warning("sweep_failed", reason=error.strerror)
                stamps = {}
            stamps = {user: f"{self._settings_stamp} {stamp}" for user, stamp in stamps.items()}
            changed = self._due_times.note_stamps(stamps, [queue.name for queue in self._queues])
            for queue in self._queues:
                queue.note_changes(changed)
            await asyncio.sleep(SWEEP_SECONDS)
