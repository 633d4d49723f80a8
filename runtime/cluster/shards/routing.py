"""Takes each call to the shard that holds its user. A wrong guess is put right by the shard."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from nca.memory_store.errors import NcaError
from nca.memory_store.operations import Repeatable
from nca.runtime.cluster.shards.peers import DownError, ElsewhereError, Peer, Peers

R = TypeVar("R")

MOST_REMEMBERED = 4096
MOST_REDIRECTS = 3


class Router:
    def __init__(self, peers: Peers, count: int) -> None:
        self.shard = peers
        self.count = count
        self._homes: OrderedDict[str, int] = OrderedDict()
        self._repeatable: dict[str, Repeatable] = {}

    async def perform(
        self,
        user: str,
        operation: str,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
    ) -> Any:
        async def send(shard: Peer) -> Any:
            # The shard has the table of operations, so that no caller need load the store.
            self._repeatable = self._repeatable or await shard.call("operations")
            rule = self._repeatable.get(operation, False)
            may_repeat = rule(*args, **kwargs) if callable(rule) else rule
            call = shard.call if may_repeat else shard.call_once
            return await call("perform", user, operation, args, kwargs, name)

        return await self.at_home(user, send)

    async def at_home(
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

    async def move(self, user: str, to: int) -> None:
        await self.at_home(user, lambda shard: shard.call("move", user, to))
        self._remember(user, to)

    async def discard(self, user: str) -> None:
        await self.at_home(user, lambda shard: shard.call_once("discard", user))

    async def locate(self, user: str) -> int:
        """For a stranger, the shard that is to take them in."""
        if self.count == 1:
            return 0
        known = self._homes.get(user)
        if known is not None and known < self.count and self.shard(known).answering:
            return known
        found = await self._search(user)
        return self._remember(user, self._for_stranger(user) if found is None else found)

    async def _search(self, user: str) -> int | None:
        """Shard 0's register has the last word, but its being down must not hide the others."""
        root = asyncio.create_task(self.shard(0).call("whereabouts", user))
        waiting = {root, *(asyncio.create_task(self._held(n, user)) for n in range(1, self.count))}
        try:
            while waiting and not (root.done() and not root.exception()):
                done, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
                for branch in done - {root}:
                    if branch.result() is not None:
                        return cast(int, branch.result())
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

    def _for_stranger(self, user: str) -> int:
        ring = [(int(user, 16) + step) % self.count for step in range(self.count)]
        return next((number for number in ring if self.shard(number).answering), ring[0])

    def _remember(self, user: str, number: int) -> int:
        self._homes[user] = number
        self._homes.move_to_end(user)
        if len(self._homes) > MOST_REMEMBERED:
            self._homes.popitem(last=False)
        return number
