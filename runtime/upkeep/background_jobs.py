"""The upkeep of one shard's users: encoding, recycling, and the work that needs a model."""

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
from nca.memory_store.storage.due_times import Timetable
from nca.memory_store.store import OPERATIONS
from nca.runtime.models.chat import ChatRequest, ModelCard
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.upkeep.rounds import Chore, Rounds
from nca.runtime.upkeep.sleep import profile_of, read_a_little, sleep_a_little

# So many files are checked, so often, for what another process or a dead shard has written.
SWEEP_FILES = 500
SWEEP_SECONDS = 10
REST_WHILE_OWING_SECONDS = 20
MODEL_CHORES = (read_a_little, sleep_a_little)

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
        self._timetable = timetable = Timetable(folder / "run" / "timetable.db")
        self._rounds = [
            Rounds("encode", timetable, [self._encode], self._rest_from_encoding),
            Rounds("recycle", timetable, [], lambda user: self._memory(user).upkeep.recycle()),
        ]
        if settings.background.enabled:
            chores = [self._with_model(chore) for chore in MODEL_CHORES]
            self._rounds.append(Rounds("model", timetable, chores, self._rest_from_model, idle))
        # Under other settings, a file that has not changed may owe other work.
        self._terms = f"{settings.memory.encoder} {settings.background.enabled}"

    def touch(self, user: str) -> None:
        for rounds in self._rounds:
            rounds.touch(user)

    async def run(self) -> None:
        for user in await asyncio.to_thread(self._stores.left_open):
            self.touch(user)
        await asyncio.gather(self._sweep(), *(rounds.run() for rounds in self._rounds))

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

    def _with_model(self, chore: Callable[[Memory, Ask, GetProfile], Awaitable[bool]]) -> Chore:
        return lambda user: chore(self._memory(user), self._ask, self._profile)

    async def _encode(self, user: str) -> bool:
        self._unencoded.discard(user)
        if tried := await self._memory(user).upkeep.encode():
            self._unencoded.add(user)
        return bool(tried)

    async def _rest_from_encoding(self, user: str) -> float:
        if await self._memory(user).upkeep.unencoded():
            self._unencoded.add(user)
            return REST_WHILE_OWING_SECONDS
        return float("inf")

    async def _rest_from_model(self, user: str) -> float:
        return await self._memory(user).background.seconds_until_due()

    async def _sweep(self) -> None:
        while True:
            try:
                stamps = await asyncio.to_thread(self._stores.next_stamps, SWEEP_FILES)
            except OSError as error:
                logger.warning("sweep_failed", reason=error.strerror)
                stamps = {}
            stamps = {user: f"{self._terms} {stamp}" for user, stamp in stamps.items()}
            changed = self._timetable.notice(stamps, [rounds.name for rounds in self._rounds])
            for rounds in self._rounds:
                rounds.note_changes(changed)
            await asyncio.sleep(SWEEP_SECONDS)
