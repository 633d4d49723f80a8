"""One shard: it runs operations on its users' stores, and moves users to other shards.

A move sets the file aside, copies it to the other shard, and commits in the register. Whatever
stops it, one rule ends it on both sides: a copy that is set aside goes live if the register names
it, and is removed if not.
"""

import asyncio
import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from nca.memory_store.errors import NotFoundError, UnavailableError
from nca.memory_store.open_stores import AbsentError, OpenStores
from nca.memory_store.operations import Repeatable
from nca.memory_store.storage.keys import Keys
from nca.memory_store.storage.paths import user_keys
from nca.memory_store.storage.users import User, users_in
from nca.memory_store.store import OPERATIONS, MemoryStore
from nca.runtime.cluster.bus.purging import purging_cues
from nca.runtime.cluster.gathering import Outcomes, outcome_of
from nca.runtime.cluster.shards.file_transfer import FileId, TemporaryFiles, uploaded
from nca.runtime.cluster.shards.ownership import ShardOwnership
from nca.runtime.cluster.shards.peers import LostError, OperationCall, Peers
from nca.runtime.cluster.shards.threads import FewThreads
from nca.runtime.settings import Settings


class Shard:
    def __init__(self, number: int, settings: Settings, peers: Peers) -> None:
        self.ownership = ShardOwnership(number, settings, peers)
        self._volume = self.ownership.volume
        self._register = self.ownership.register
        self._settings = settings
        self._peers = peers
        self._keys = Keys(settings.data_dir)
        self.stores = OpenStores(settings.data_dir, number, settings.memory, settings.open_users)
        self._files = TemporaryFiles(self._volume.path / "run")
        self._threads = FewThreads()
        # Held while a user's file is made, moved or replaced. Operations on an open file need none.
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def mount(self, reclaim: bool = False) -> str | None:
        await self.ownership.mount(reclaim=reclaim)
        return self.ownership.label

    async def operations(self) -> dict[str, Repeatable]:
        return OPERATIONS.repeatable

    async def perform(self, call: OperationCall) -> Any:
        """A new user is given a file only once an operation goes to write."""
        OPERATIONS.check(call.operation)
        await self.ownership.mount()
        while True:
            with suppress(AbsentError):
                return await self._threads.run(self._perform_on_file, call)
            async with self._lock(call.user):
                is_known = await self._prepare_file(call.user)
            if not is_known:
                with suppress(AbsentError):
                    return await self._threads.run(self._perform_on_blank, call)
                async with self._lock(call.user):
                    await self._create_user(call.user)

    async def perform_together(self, calls: list[OperationCall]) -> AsyncGenerator[Outcomes]:
        """As `Gatherer` asks. A user whose file is not ready is left to `perform`."""
        await self.ownership.mount()
        works = (partial(outcome_of, self._perform_on_file, call) for call in calls)
        async for outcomes in self._threads.run_all(works):
            yield outcomes

    async def whereabouts(self, user: str) -> int | None:
        """Shard 0 knows of everyone, and the others only of those whom they hold."""
        await self.ownership.mount()
        if self._volume.holds(user):
            return self.ownership.number
        home = None if self.ownership.number else await self.ownership.home_of(user)
        return home.shard if home else None

    async def everyone(self) -> dict[str, int]:
        await self.ownership.mount()
        if self.ownership.is_only_shard:
            return dict.fromkeys(await asyncio.to_thread(user_keys, self._volume.path), 0)
        return await self._register.everyone()

    async def users(self) -> list[User]:
        await self.ownership.mount()
        return await asyncio.to_thread(users_in, self._volume.path)

    async def on_register(self, method: str, args: tuple[Any, ...]) -> Any:
        return await self.ownership.on_register(method, args, {})

    async def stored_keys(self) -> bytes | None:
        await self.ownership.mount()
        return await asyncio.to_thread(self._keys.stored)

    async def restore_keys(self, stored: bytes) -> bool:
        await self.ownership.mount()
        return await asyncio.to_thread(self._keys.restore, stored)

    async def create_file(self) -> FileId:
        await self.ownership.mount()
        return await asyncio.to_thread(self._files.add)

    async def write_file(self, id: FileId, offset: int, piece: bytes) -> None:
        await asyncio.to_thread(self._files.write, id, offset, piece)

    async def read_file(self, id: FileId, offset: int) -> bytes:
        return await asyncio.to_thread(self._files.read, id, offset)

    async def discard_file(self, id: FileId) -> None:
        await asyncio.to_thread(self._files.discard, id)

    async def snapshot(self, user: str) -> FileId:
        async with self._holding(user):
            return self._files.add(await asyncio.to_thread(self._volume.snapshot, user))

    async def restore(self, user: str, id: FileId, replace: bool) -> bool:
        """False if the user has a memory, which is kept."""
        await self.ownership.mount()
        async with self._lock(user):
            await self._resolve(user)
            if self._volume.holds(user) and not replace:
                return False
            if home := await self.ownership.home_of(user):
                self.ownership.check_own(home)
            else:
                await self.ownership.claim(user)
            async with self._withdrawn(user):
                with self._files.opened(id) as file:
                    await asyncio.to_thread(
                        self._volume.replace, user, file, self.stores.prepare_restored
                    )
        return True

    async def discard(self, user: str) -> None:
        """Erases a memory whose file is damaged or lost."""
        await self.ownership.mount()
        async with self._lock(user):
            await self._resolve(user)
            if home := await self.ownership.home_of(user):
                self.ownership.check_own(home)
            async with self._withdrawn(user):
                await asyncio.to_thread(self._volume.discard, user)
            await asyncio.to_thread(self._start_empty, user)

    async def move(self, user: str, to: int) -> None:
        if to == self.ownership.number:
            async with self._holding(user):
                return
        target = self._peers(to)
        # First, so that a target that is down holds the user up for no time at all.
        await target.call("mount")
        try:
            await self._send_user(user, to)
        except Exception:
            # Forgetting does not reach a copy that is set aside, so that must not stay long.
            with suppress(UnavailableError):
                await target.call("settle", user)
            raise
        await target.call("settle", user)
        if await self._peers(0).call("whereabouts", user) != to:
            raise UnavailableError("The move was interrupted, and nothing is lost. Try again.")

    async def receive(self, user: str, ticket: str, id: FileId) -> None:
        with self._files.opened(id) as file:
            await asyncio.to_thread(self._volume.receive, user, ticket, file)

    async def settle(self, user: str) -> None:
        await self.ownership.mount()
        async with self._lock(user):
            await self._resolve(user)

    async def clean_up(self, after_seconds: float) -> None:
        """Ends the moves and transfers that a crash left half done."""
        self._files.discard_abandoned()
        for user in await asyncio.to_thread(self._volume.left_aside, after_seconds):
            if not self._lock(user).locked():
                await self.settle(user)

    def _perform_on_file(self, call: OperationCall) -> Any:
        with (
            self.stores.borrow(call.user, name=call.name) as store,
            self._purging_cues(store, call.user),
        ):
            return self._apply(call, store)

    def _perform_on_blank(self, call: OperationCall) -> Any:
        with self.stores.blank() as store:
            return self._apply(call, store)

    def _apply(self, call: OperationCall, store: MemoryStore) -> Any:
        method, args = OPERATIONS.method(store, call.operation), call.args
        if not (args and isinstance(args[0], FileId)):
            return method(*args, **call.kwargs)
        with self._files.opened(args[0]) as file:
            return method(file, *args[1:], **call.kwargs)

    async def _send_user(self, user: str, to: int) -> None:
        target, ticket = self._peers(to), secrets.token_hex(8)
        async with self._holding(user), self._withdrawn(user):
            home = await self._register.claim(user, self.ownership.number)
            await self._register.begin_move(user, ticket)
            try:
                leaving = await asyncio.to_thread(self._volume.set_aside, user, home.copy_id)
                with leaving.open("rb") as file:
                    async with uploaded(file, target) as id:
                        await target.call_once("receive", user, ticket, id)
                await self._register.commit_move(user, ticket, to)
            finally:
                await self._resolve(user)

    async def _prepare_file(self, user: str) -> bool:
        """Makes the user's file ready to borrow. False for a new user."""
        if self._volume.holds(user):
            return True
        if (home := await self.ownership.home_of(user)) is None:
            return False
        self.ownership.check_own(home)
        await self._resolve(user)
        if not (path := self._volume.file(user)).exists():
            # Unless the move that was settled just now had been committed.
            self.ownership.check_own(await self.ownership.home_of(user) or home)
            raise LostError(
                f"Shard {self.ownership.number} should hold {path}, and does not. Bring it back "
                "with `nca restore`, or begin afresh with DELETE /v1/users/{user}."
            )
        await self._threads.run(self._open, user)
        return True

    async def _create_user(self, user: str) -> None:
        if not await self._prepare_file(user):
            await self.ownership.claim(user)
            await self._threads.run(self._open, user)

    def _start_empty(self, user: str) -> None:
        """It goes on record as forgetting everything, which no older backup undoes."""
        with (
            self.stores.borrow(user, create=True) as store,
            self._purging_cues(store, user),
        ):
            store.forget_all()

    def _open(self, user: str) -> None:
        with self.stores.borrow(user, create=True):
            pass

    async def _resolve(self, user: str) -> None:
        # Listed first: a copy that is made after the register's answer is not covered by it.
        copies = [] if self.ownership.is_only_shard else self._volume.copies_aside(user)
        if copies and (home := await self._register.settle(user)):
            current = home.copy_id if home.shard == self.ownership.number else None
            await asyncio.to_thread(self._volume.resolve, user, copies, current)

    def _purging_cues(self, store: MemoryStore, user: str) -> AbstractContextManager[None]:
        return purging_cues(store, user, self._settings, self._settings.redis_url)

    def _lock(self, user: str) -> asyncio.Lock:
        return self._locks.setdefault(user, asyncio.Lock())

    @asynccontextmanager
    async def _holding(self, user: str) -> AsyncIterator[None]:
        await self.ownership.mount()
        async with self._lock(user):
            if not await self._prepare_file(user):
                raise NotFoundError("That user has no memory.")
            yield

    @asynccontextmanager
    async def _withdrawn(self, user: str) -> AsyncIterator[None]:
        try:
            await asyncio.to_thread(self.stores.withdraw, user)
            yield
        finally:
            self.stores.put_back(user)
