"""Perceives a message while it is being logged, since neither needs the other."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Self

from nca.runtime.loop.perception.perceived import Perceived

# From a message and its time. It asks no chat model, and keeps no text.
Perceive = Callable[[str, datetime], Awaitable[Perceived]]


class HeadStart:
    """For one turn. If that is replayed or refused, leaving the block drops what was begun."""

    def __init__(self, perceive: Perceive) -> None:
        self._perceive = perceive
        self._begun: dict[tuple[str, datetime], asyncio.Future[Perceived]] = {}

    def begin(self, text: str, at: datetime) -> None:
        """Only the first call counts: a busy conversation is asked many times."""
        if not self._begun:
            self._begun[text, at] = asyncio.ensure_future(self._perceive(text, at))

    def percept_of(self, text: str, at: datetime) -> Awaitable[Perceived]:
        """A message that had to wait, or is tried again, was logged with another time."""
        return self._begun.pop((text, at), None) or self._perceive(text, at)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for unwanted in self._begun.values():
            unwanted.cancel()  # which also keeps asyncio from reporting a failure as unheard
