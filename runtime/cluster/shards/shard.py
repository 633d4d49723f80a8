"""One shard: it runs jobs beside its users' files, and hands users over to other shards.

A move sets the file aside, copies it to the other shard, and commits in the register. Whatever
stops it, one rule ends it on both sides: a copy that lies aside goes live if the register names
it, and is removed if not.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from nca.memory_store.errors import NotFoundError, UnavailableError
from nca.memory_store.forgetting.erasure import forget_all
from nca.memory_store.open_stores import AbsentError, OpenStores
from nca.memory_store.operations import Repeatable
from nca.memory_store.parts import Parts
from nca.memory_store.storage.keys import Keys
from nca.memory_store.storage.paths import user_keys
from nca.memory_store.storage.shards.register import Register
from nca.memory_store.storage.users import User, note_name, users_in
from nca.memory_store.store import OPERATIONS, MemoryStore
from nca.runtime.cluster.shards import file_transfer as parcels
from nca.runtime.cluster.shards.file_transfer import Depot, Parcel
from nca.runtime.cluster.shards.ownership import ShardOwnership
from nca.runtime.cluster.shards.peers import LostError, Peers
from nca.runtime.settings import Settings

R = TypeVar("R")


class Shard:
    def __init__(self, number: int, settings: Settings, peers: Peers) -> None:
        self.tenure = ShardOwnership(number, settings, peers)
        self._volume = self.tenure.volume
        self._peers = peers
        self._keys = Keys(settings.data_dir)
        self.shelf = OpenStores(settings.data_dir, number, settings.memory, settings.open_users)
        self._depot = Depot(self._volume.path / "run")
        # Held while a user's file is made, moved or replaced. Jobs on an open file need none.
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def mount(self, reclaim: bool = False) -> str | None:
        await self.tenure.mount(reclaim=reclaim)
        return self.tenure.label

    async def operations(self) -> dict[str, Repeatable]:
        return OPERATIONS.repeatable

    async def perform(
        self,
        user: str,
        operation: str,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
    ) -> Any:
        OPERATIONS.check(operation)

        def job(parts: Parts, /, *args: object, **kwargs: object) -> Any:
            return OPERATIONS.method(MemoryStore(parts), operation)(*args, **kwargs)

        return await self.run(user, job, args, kwargs, name)

    async def run(
        self,
        user: str,
        job: Callable[..., R],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
    ) -> R:
        """A stranger is given a file only once a job goes to write. `name` is the user's."""

        def work(parts: Parts) -> R:
            if not (args and isinstance(args[-1], Parcel)):
                return job(parts, *args, **kwargs)
            with self._depot.opened(args[-1]) as file:
                return job(parts, *args[:-1], file, **kwargs)

        def beside_the_file() -> R:
            with self.shelf.borrow(user) as parts:
                result = work(parts)
                if name:
                    note_name(parts.db, name)
                return result

        await self.tenure.mount()
        while True:
            with suppress(AbsentError):
                return await asyncio.to_thread(beside_the_file)
            async with self._lock(user):
                is_known = await self._bring_in(user)
            if not is_known:
                with suppress(AbsentError):
                    return await asyncio.to_thread(self.shelf.on_blank, work)
                async with self._lock(user):
                    await self._take_in(user)

    async def whereabouts(self, user: str) -> int | None:
        """Shard 0 knows of everyone, and the others only of those whom they hold."""
        await self.tenure.mount()
        if self._volume.holds(user):
            return self.tenure.number
        home = None if self.tenure.number else await self.tenure.home_of(user)
        return home.shard if home else None

    async def everyone(self) -> dict[str, int]:
        await self.tenure.mount()
        if self.tenure.is_lone:
            return dict.fromkeys(await asyncio.to_thread(user_keys, self._volume.path), 0)
        return await self.tenure.consult(Register.everyone)

    async def users(self) -> list[User]:
        await self.tenure.mount()
        return await asyncio.to_thread(users_in, self._volume.path)

    async def consult(self, method: Callable[..., R], *args: object) -> R:
        return await self.tenure.consult(method, *args)

    async def at_depot(self, method: Callable[..., R], *args: object) -> R:
        await self.tenure.mount()
        return await asyncio.to_thread(method, self._depot, *args)

    async def at_keys(self, method: Callable[..., R], *args: object) -> R:
        await self.tenure.mount()
        return await asyncio.to_thread(method, self._keys, *args)

    async def snapshot(self, user: str) -> Parcel:
        async with self._holding(user):
            return self._depot.hold(await asyncio.to_thread(self._volume.snapshot, user))

    async def restore(self, user: str, parcel: Parcel, replace: bool) -> bool:
        """False if the user has a memory, which is kept."""
        await self.tenure.mount()
        async with self._lock(user):
            await self._resolve(user)
            if self._volume.holds(user) and not replace:
                return False
            if home := await self.tenure.home_of(user):
                self.tenure.check_own(home)
            else:
                await self.tenure.claim(user)
            async with self._withdrawn(user):
                with self._depot.opened(parcel) as file:
                    await asyncio.to_thread(self._volume.replace, user, file, self.shelf.parts_at)
        return True

    async def discard(self, user: str) -> None:
        """Erases a memory whose file is damaged or lost."""
        await self.tenure.mount()
        async with self._lock(user):
            await self._resolve(user)
            if home := await self.tenure.home_of(user):
                self.tenure.check_own(home)
            async with self._withdrawn(user):
                await asyncio.to_thread(self._volume.discard, user)
            await asyncio.to_thread(self._begin_afresh, user)

    async def move(self, user: str, to: int) -> None:
        if to == self.tenure.number:
            async with self._holding(user):
                return
        target = self._peers(to)
        # First, so that a target that is down holds the user up for no time at all.
        await target.call("mount")
        try:
            await self._hand_over(user, to)
        except Exception:
            # Forgetting does not reach a copy that lies aside, so it must not lie there long.
            with suppress(UnavailableError):
                await target.call("settle", user)
            raise
        await target.call("settle", user)
        if await self._peers(0).call("whereabouts", user) != to:
            raise UnavailableError("The move was interrupted, and nothing is lost. Try again.")

    async def receive(self, user: str, ticket: str, parcel: Parcel) -> None:
        with self._depot.opened(parcel) as file:
            await asyncio.to_thread(self._volume.receive, user, ticket, file)

    async def settle(self, user: str) -> None:
        await self.tenure.mount()
        async with self._lock(user):
            await self._resolve(user)

    async def tidy(self, after_seconds: float) -> None:
        """Ends the moves and transfers that a crash left half done."""
        self._depot.discard_abandoned()
        for user in await asyncio.to_thread(self._volume.left_aside, after_seconds):
            if not self._lock(user).locked():
                await self.settle(user)

    async def _hand_over(self, user: str, to: int) -> None:
        target, ticket = self._peers(to), secrets.token_hex(8)
        async with self._holding(user), self._withdrawn(user):
            home = await self.tenure.consult(Register.claim, user, self.tenure.number)
            await self.tenure.consult(Register.begin_move, user, ticket)
            try:
                leaving = await asyncio.to_thread(self._volume.set_aside, user, home.copy_id)
                async with parcels.held(target) as parcel:
                    with leaving.open("rb") as file:
                        await parcels.upload(file, target, parcel)
                    await target.call_once("receive", user, ticket, parcel)
                await self.tenure.consult(Register.commit_move, user, ticket, to)
            finally:
                await self._resolve(user)

    async def _bring_in(self, user: str) -> bool:
        """Makes the user's file ready to borrow. False for a stranger."""
        if self._volume.holds(user):
            return True
        if (home := await self.tenure.home_of(user)) is None:
            return False
        self.tenure.check_own(home)
        await self._resolve(user)
        if not (path := self._volume.file(user)).exists():
            # Unless the move that was settled just now had been committed.
            self.tenure.check_own(await self.tenure.home_of(user) or home)
            raise LostError(
                f"Shard {self.tenure.number} should hold {path}, and does not. Bring it back "
                "with `nca restore`, or begin afresh with DELETE /v1/users/{user}."
            )
        await asyncio.to_thread(self._open, user)
        return True

    async def _take_in(self, user: str) -> None:
        if not await self._bring_in(user):
            await self.tenure.claim(user)
            await asyncio.to_thread(self._open, user)

    def _begin_afresh(self, user: str) -> None:
        """It goes on record as forgetting everything, which no older backup undoes."""
        with self.shelf.borrow(user, create=True) as parts:
            forget_all(parts)

    def _open(self, user: str) -> None:
        with self.shelf.borrow(user, create=True):
            pass

    async def _resolve(self, user: str) -> None:
        # Listed first: a copy that is made after the register's answer is not covered by it.
        copies = [] if self.tenure.is_lone else self._volume.copies_aside(user)
        if copies and (home := await self.tenure.consult(Register.settle, user)):
            current = home.copy_id if home.shard == self.tenure.number else None
            await asyncio.to_thread(self._volume.resolve, user, copies, current)

    def _lock(self, user: str) -> asyncio.Lock:
        return self._locks.setdefault(user, asyncio.Lock())

    @asynccontextmanager
    async def _holding(self, user: str) -> AsyncIterator[None]:
        await self.tenure.mount()
        async with self._lock(user):
            if not await self._bring_in(user):
                raise NotFoundError("That user has no memory.")
            yield

    @asynccontextmanager
    async def _withdrawn(self, user: str) -> AsyncIterator[None]:
        try:
            await asyncio.to_thread(self.shelf.withdraw, user)
            yield
        finally:
            self.shelf.put_back(user)
