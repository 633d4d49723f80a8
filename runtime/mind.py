"""The whole loop, from Python: `Mind` blocks, and `AsyncMind` is awaited."""

import os
from collections.abc import AsyncGenerator, Generator, Iterable, Sequence
from contextlib import ExitStack, aclosing, closing
from datetime import datetime
from typing import TYPE_CHECKING, Self

from nca.memory_store.awaited import AsyncWrapper, Opening, awaited
from nca.memory_store.chat_messages import Said, checked_messages
from nca.memory_store.knowledge.context.block import ContextBlock
from nca.memory_store.knowledge.context.records import DEFAULT_TOKENS
from nca.memory_store.metadata import Filter
from nca.memory_store.records import Hit, Mode
from nca.runtime.bridge import Bridge
from nca.runtime.configuration import load_settings
from nca.runtime.launch import bridged
from nca.runtime.loop.records import Inspection, Turn, TurnRequest
from nca.runtime.models.chat import Delta

if TYPE_CHECKING:
    from nca.runtime.service import Service


class Mind:
    """Safe to share between threads. Every error that it raises is an `NcaError`."""

    def __init__(self, service: "Service", bridge: Bridge, held: ExitStack) -> None:
        self._service = service
        self._bridge = bridge
        self._held = held

    @classmethod
    def start(
        cls,
        config: str | os.PathLike[str] | None = None,
        *,
        data_dir: str | os.PathLike[str] | None = None,
        address: str | None = None,
    ) -> Self:
        """Start the data folder's runtime, or attach to it. `config` is a profile or a file."""
        settings = load_settings(config, data_dir=data_dir, address=address)
        with ExitStack() as held:
            service, bridge = held.enter_context(bridged(settings))
            return cls(service, bridge, held.pop_all())

    def close(self) -> None:
        """Leave the runtime, which ends when nobody else is using it."""
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def say(
        self,
        text: str,
        *,
        user: str = "default",
        conversation: str = "default",
        id: str | None = None,
        at: datetime | None = None,
    ) -> Turn:
        """Take a turn. Repeating an `id` replays that turn, or retries it if it failed."""
        request = TurnRequest.of(text, user=user, conversation=conversation, id=id, at=at)
        return self._bridge.wait(self._service.take_turn(request))

    def stream(
        self,
        text: str,
        *,
        user: str = "default",
        conversation: str = "default",
        id: str | None = None,
        at: datetime | None = None,
    ) -> Generator[str]:
        """`say`, as pieces of speech. Closing the generator stops the reply."""
        request = TurnRequest.of(text, user=user, conversation=conversation, id=id, at=at)
        with closing(self._bridge.iterate(self._service.stream_turn(request))) as events:
            yield from (event.text for event in events if not isinstance(event, Turn))

    def inspect(self, id: str, *, user: str = "default") -> Inspection:
        """What a turn perceived, recalled and thought."""
        return self._bridge.wait(self._service.inspect(user, id))

    def remember(
        self,
        messages: Said | Iterable[Said],
        *,
        user: str = "default",
        metadata: Filter | None = None,
        conversation: str | None = None,
    ) -> list[str]:
        """Store messages without answering them."""
        checked = checked_messages(messages, metadata, conversation)
        return self._bridge.wait(self._service.memory(user).remember(checked))

    def recall(
        self,
        query: str,
        *,
        user: str = "default",
        limit: int = 10,
        at: datetime | str | None = None,
        as_of: datetime | str | None = None,
        mode: Mode = "floodlight",
        where: Filter | None = None,
        after: datetime | str | None = None,
        before: datetime | str | None = None,
        conversation: str | None = None,
        shared: Sequence[str] | None = None,
    ) -> list[Hit]:
        """As `MemoryStore.recall`, in that user's memory."""
        recalling = self._service.recall(
            user,
            query,
            limit=limit,
            at=at,
            as_of=as_of,
            mode=mode,
            where=where,
            after=after,
            before=before,
            conversation=conversation,
            shared=shared,
        )
        return self._bridge.wait(recalling)

    def context(
        self,
        message: str,
        *,
        user: str = "default",
        tokens: int = DEFAULT_TOKENS,
        at: datetime | str | None = None,
        where: Filter | None = None,
        shared: Sequence[str] | None = None,
    ) -> ContextBlock:
        """What a model of your own should know to answer a message."""
        return self._bridge.wait(
            self._service.context(user, message, tokens=tokens, at=at, where=where, shared=shared)
        )

    def _events(self, request: TurnRequest) -> AsyncGenerator[Delta | Turn]:
        return self._bridge.relay(self._service.stream_turn(request))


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
