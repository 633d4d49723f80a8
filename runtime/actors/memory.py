"""The actor that holds users' files, runs jobs beside them and keeps up the work they owe."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any, Concatenate

import structlog

from nca.memory_store.errors import NcaError
from nca.memory_store.parts import Parts
from nca.memory_store.shelf import Shelf
from nca.memory_store.working.recycling import recycle
from nca.runtime.actors.base import Actor
from nca.runtime.actors.links import REASONER, ReasonerLink
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.sleep.schedule import sleep_a_little, waits_for_quiet
from nca.runtime.upkeep.afterthought import reflect_on_next
from nca.runtime.upkeep.rating import rate_next
from nca.runtime.upkeep.rounds import Chore, Rounds
from nca.subminds.contract import Ask, Memory, P, R

# How often the folder is checked for files that another process has written.
SWEEP_SECONDS = 10
# Jobs wait on disks and locks, and a few long imports must not keep everyone else out.
THREADS = 32
START_UP_SECONDS = 10
REST_WHILE_OWING_SECONDS = 20
REST_BEFORE_SLEEP_SECONDS = 60
REST_SECONDS = 3600
MODEL_CHORES = (rate_next, reflect_on_next, sleep_a_little)

logger = structlog.get_logger()


class ShelvedMemory:
    """One user's memory, from inside the shard."""

    def __init__(self, shelf: Shelf, user: str, *, keep_open: bool) -> None:
        self._shelf = shelf
        self._user = user
        self._keep_open = keep_open

    async def run(
        self, job: Callable[Concatenate[Parts, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        def beside_the_file() -> R:
            with self._shelf.borrow(self._user, keep_open=self._keep_open) as parts:
                return job(parts, *args, **kwargs)

        return await asyncio.to_thread(beside_the_file)


class MemoryActor(Actor):
    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        self._shelf = Shelf(settings.data_dir, settings.memory, settings.open_users)
        self._unencoded: set[str] = set()
        reasoner = ReasonerLink(REASONER, settings)
        self._ask = Asker(reasoner.ask)
        self._rounds = [
            Rounds([self._encode], self._rest_from_encoding),
            Rounds([], lambda user: self._quietly(user).run(recycle)),
        ]
        if settings.background.enabled:
            chores = [self._with_model(chore) for chore in MODEL_CHORES]
            self._rounds.append(Rounds(chores, self._rest_from_model_work, reasoner.idle))
        self._warm_encoder()
        for work in (
            _load_graph_library(),
            self._sweep(),
            *(rounds.run() for rounds in self._rounds),
        ):
            self.spawn(work)

    async def run(
        self, user: str, job: Callable[..., R], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> R:
        try:
            return await ShelvedMemory(self._shelf, user, keep_open=True).run(job, *args, **kwargs)
        finally:
            self._touch(user)

    async def pending(self) -> int:
        """Stored messages that have no vector yet."""
        users = self._unencoded | set(self._shelf.open_users())
        counts = [self._quietly(user).run(_unencoded) for user in users]
        return sum(
            n for n in await asyncio.gather(*counts, return_exceptions=True) if isinstance(n, int)
        )

    async def close(self) -> None:
        await asyncio.to_thread(self._shelf.close)

    def _touch(self, user: str) -> None:
        for rounds in self._rounds:
            rounds.touch(user)

    def _quietly(self, user: str) -> ShelvedMemory:
        """Upkeep must not push the users who are talking off the shelf."""
        return ShelvedMemory(self._shelf, user, keep_open=False)

    def _with_model(self, chore: Callable[[Memory, Ask], Awaitable[bool]]) -> Chore:
        return lambda user: chore(self._quietly(user), self._ask)

    def _warm_encoder(self) -> None:
        try:
            self._shelf.encoder.encode(["Load the encoder now, not in the first turn."])
        except NcaError as error:
            logger.warning("encoder_not_loaded", reason=str(error))

    async def _encode(self, user: str) -> bool:
        tried = await self._quietly(user).run(_catch_up)
        if tried:
            self._unencoded.add(user)
        return bool(tried)

    async def _rest_from_encoding(self, user: str) -> float:
        if await self._quietly(user).run(_unencoded):
            self._unencoded.add(user)
            return REST_WHILE_OWING_SECONDS
        self._unencoded.discard(user)
        return float("inf")

    async def _rest_from_model_work(self, user: str) -> float:
        memory = self._quietly(user)
        if await memory.run(_owes_model_work):
            return REST_WHILE_OWING_SECONDS
        return REST_BEFORE_SLEEP_SECONDS if await memory.run(waits_for_quiet) else REST_SECONDS

    async def _sweep(self) -> None:
        while True:
            for user in await asyncio.to_thread(self._shelf.changed_users):
                self._touch(user)
            await asyncio.sleep(SWEEP_SECONDS)


async def _load_graph_library() -> None:
    """After start-up, and with luck before the first turn that names somebody."""
    await asyncio.sleep(START_UP_SECONDS)
    await asyncio.to_thread(import_module, "networkx")


def _catch_up(parts: Parts) -> int:
    parts.index.reencode()
    return parts.intake.catch_up()


def _unencoded(parts: Parts) -> int:
    return parts.work.count("encode")


def _owes_model_work(parts: Parts) -> bool:
    return bool(parts.work.count("rate") or parts.work.count("deliberate"))
