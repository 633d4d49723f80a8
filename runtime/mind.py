"""The whole loop, from ordinary synchronous Python."""

import os
from collections.abc import Generator, Iterable
from contextlib import ExitStack, closing
from datetime import datetime
from typing import TYPE_CHECKING, Self

from nca.memory_store.records import Hit, Message, Mode, checked_messages
from nca.memory_store.store import MemoryStore
from nca.runtime.bridge import Bridge, bridged
from nca.runtime.configuration import load_settings
from nca.runtime.loop.records import Inspection, Turn, TurnRequest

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

    def remember(self, messages: Iterable[Message], *, user: str = "default") -> list[str]:
        """Store messages without answering them."""
        storing = self._service.on_store(user, MemoryStore.remember, checked_messages(messages))
        return self._bridge.wait(storing)

    def recall(
        self,
        query: str,
        *,
        user: str = "default",
        limit: int = 10,
        at: datetime | str | None = None,
        as_of: datetime | str | None = None,
        mode: Mode = "floodlight",
    ) -> list[Hit]:
        recalling = self._service.on_store(
            user, MemoryStore.recall, query, limit=limit, at=at, as_of=as_of, mode=mode
        )
        return self._bridge.wait(recalling)
