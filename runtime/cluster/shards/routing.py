"""Takes each call to the shard that holds its user. A wrong guess is put right by the shard."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from nca.memory_store.awaited import ByName
from nca.memory_store.errors import NcaError
from nca.memory_store.memory import Memory
from nca.memory_store.operations import Repeatable
from nca.memory_store.storage import disk
from nca.memory_store.storage.users import User
from nca.runtime.cluster.gathering import Gatherer
from nca.runtime.cluster.shards.file_transfer import download, remote_file, uploaded
from nca.runtime.cluster.shards.peers import DownError, ElsewhereError, OperationCall, Peer, Peers

R = TypeVar("R")

MOST_REMEMBERED = 4096
MOST_REDIRECTS = 3


class Router:
    """With `is_remote` a shard may be on another node, so files cannot be passed by path."""

    def __init__(self, peers: Peers, count: int, *, is_remote: bool = False) -> None:
        self.shard = peers
        self.count = count
        self._is_remote = is_remote
        self._gatherers: dict[Peer, Gatherer] = {}
        self._homes: OrderedDict[str, int] = OrderedDict()
        self._repeatable: dict[str, Repeatable] = {}

    def memory(self, user: str, name: str | None = None) -> Memory:
        """`user` is the user's key. With their `name`, their file comes to record it."""

        async def send(operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            call = OperationCall(user, operation, args, kwargs, name)
            is_by_path = self._is_remote and args and isinstance(args[0], Path)
            perform = _WITH_FILE[operation] if is_by_path else self._perform
            return await self.on_shard_of(user, partial(perform, call))

        return cast(Memory, ByName(send))

    async def on_shard_of(
        self, user: str, action: Callable[[Peer], Awaitable[R]], first_try: int | None = None
    ) -> R:
        number = await self.locate(user) if first_try is None else first_try
        for _ in range(MOST_REDIRECTS):
            try:
                return await action(self.shard(number))
            except ElsewhereError as error:
                number = self._remember(user, error.shard)
            except DownError:
                self._homes.pop(user, None)
                raise
        return await action(self.shard(number))

    async def everyone(self) -> dict[str, int]:
        """From each user's key to their shard."""
        return cast(dict[str, int], await self.shard(0).call("everyone"))

    async def users(self) -> list[User]:
        shards = await asyncio.gather(*(self.shard(n).call("users") for n in range(self.count)))
        return [user for users in shards for user in users]

    async def stored_keys(self) -> bytes | None:
        """The gateway's keys, which are kept on shard 0's node."""
        return cast(bytes | None, await self.shard(0).call("stored_keys"))

    async def move(self, user: str, to: int) -> None:
        await self.on_shard_of(user, lambda shard: shard.call("move", user, to))
        self._remember(user, to)

    async def discard(self, user: str) -> None:
        await self.on_shard_of(user, lambda shard: shard.call_once("discard", user))

    async def locate(self, user: str) -> int:
        """For a new user, the shard that is to hold them."""
        if self.count == 1:
            return 0
        known = self._homes.get(user)
        if known is not None and known < self.count and self.shard(known).answering:
            return known
        found = await self._search(user)
        return self._remember(user, self._for_new_user(user) if found is None else found)

    async def _perform(self, call: OperationCall, shard: Peer) -> Any:
        # The shard has the table of operations, so that no caller need load the store.
        self._repeatable = self._repeatable or await shard.call("operations")
        rule = self._repeatable.get(call.operation, False)
        if not (rule(*call.args, **call.kwargs) if callable(rule) else rule):
            return await shard.call_once("perform", call)
        if shard not in self._gatherers:
            self._gatherers[shard] = Gatherer(shard, "perform")
        return await self._gatherers[shard].call(call)

    async def _search(self, user: str) -> int | None:
        """Shard 0's register has the last word, but its being down must not hide the others."""
        root = asyncio.create_task(self.shard(0).call("whereabouts", user))
        waiting = {root, *(asyncio.create_task(self._held(n, user)) for n in range(1, self.count))}
        try:
            while waiting and not (root.done() and not root.exception()):
                done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                for other in done - {root}:
                    if other.result() is not None:
                        return cast(int, other.result())
            return cast(int | None, root.result())
        finally:
            for asking in waiting:
                asking.cancel()
            if root.done():
                root.exception()  # or asyncio would report it as unheard

    async def _held(self, number: int, user: str) -> int | None:
        with suppress(NcaError):
            return cast(int | None, await self.shard(number).call("whereabouts", user))
        return None

    def _for_new_user(self, user: str) -> int:
        ring = [(int(user, 16) + step) % self.count for step in range(self.count)]
        return next((number for number in ring if self.shard(number).answering), ring[0])

    def _remember(self, user: str, number: int) -> int:
        self._homes[user] = number
        self._homes.move_to_end(user)
        if len(self._homes) > MOST_REMEMBERED:
            self._homes.popitem(last=False)
        return number


async def _import_file(call: OperationCall, shard: Peer) -> Any:
    (path,) = call.args
    with disk.explained(path):
        source = path.open("rb")
    with source:
        async with uploaded(source, shard) as id:
            return await shard.call_once("perform", call._replace(args=(id,)))


async def _export(call: OperationCall, shard: Peer) -> None:
    (path,) = call.args
    async with remote_file(shard) as id:
        await shard.call_once("perform", call._replace(args=(id,)))
        with disk.explained(path), disk.whole_file(path) as file:
            await download(shard, id, file)


_WITH_FILE = {"import_file": _import_file, "export": _export}
