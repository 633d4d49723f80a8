"""The whole loop, from asynchronous Python."""

import os
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import datetime
from typing import Self

from nca.memory_store.awaited import AsyncWrapper, Opening, awaited
from nca.runtime.loop.records import Turn, TurnRequest
from nca.runtime.mind import Mind


class AsyncMind(AsyncWrapper[Mind]):
    """The methods of `Mind`, awaited. Cancelling `say` or closing a `stream` stops the reply."""

    @classmethod
    def start(
        cls,
        config: str | os.PathLike[str] | None = None,
        *,
        data_dir: str | os.PathLike[str] | None = None,
        address: str | None = None,
    ) -> Opening[Self]:
        return Opening(lambda: cls(Mind.start(config, data_dir=data_dir, address=address)))

    async def say(
        self,
        text: str,
        *,
        user: str = "default",
        conversation: str = "default",
        id: str | None = None,
        at: datetime | None = None,
    ) -> Turn:
        request = TurnRequest.of(text, user=user, conversation=conversation, id=id, at=at)
        async with aclosing(self.blocking._events(request)) as events:
            (turn,) = [event async for event in events if isinstance(event, Turn)]
        return turn

    async def stream(
        self,
        text: str,
        *,
        user: str = "default",
        conversation: str = "default",
        id: str | None = None,
        at: datetime | None = None,
    ) -> AsyncGenerator[str]:
        request = TurnRequest.of(text, user=user, conversation=conversation, id=id, at=at)
        async with aclosing(self.blocking._events(request)) as events:
            async for event in events:
                if not isinstance(event, Turn):
                    yield event.text

    inspect = awaited(Mind.inspect)
    remember = awaited(Mind.remember)
    recall = awaited(Mind.recall)
    context = awaited(Mind.context)
