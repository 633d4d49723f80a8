"""Visits each memory that may owe work, a little at a time and in turn."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

import structlog

from nca.memory_store.errors import NcaError
from nca.runtime.models.chat import PreemptedError

# One step for one user. False when there was nothing to do.
Chore = Callable[[str], Awaitable[bool]]

POLL_SECONDS = 0.5
AFTER_FAILURE_SECONDS = 15

logger = structlog.get_logger()


class Rounds:
    """`rest` says how long a user with nothing to do now may be left, unless touched."""

    def __init__(
        self,
        chores: Sequence[Chore],
        rest: Callable[[str], Awaitable[float]],
        ready: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self._chores = chores
        self._rest = rest
        self._ready = ready
        self._due: dict[str, float] = {}

    def touch(self, user: str) -> None:
        self._due[user] = 0.0

    async def run(self) -> None:
        while True:
            now = time.monotonic()
            users = [user for user, due in self._due.items() if due <= now]
            worked = [await self._visit(user) for user in users]
            if not any(worked):
                await asyncio.sleep(POLL_SECONDS)

    async def _visit(self, user: str) -> bool:
        try:
            if self._ready:
                await self._ready()
            # Absent while the visit lasts, so that a touch meanwhile is not overwritten.
            del self._due[user]
            for chore in self._chores:
                if await chore(user):
                    self.touch(user)
                    return True
            rest = await self._rest(user)
        except PreemptedError:
            rest = 0
        except Exception as error:  # one user's trouble must not end everyone's upkeep
            reason = str(error) if isinstance(error, NcaError) else None
            logger.warning("upkeep_failed", user=user, error=type(error).__name__, reason=reason)
            rest = AFTER_FAILURE_SECONDS
        self._due.setdefault(user, time.monotonic() + rest)
        return False
