"""One kind of background job, run for each user who may need it, a step at a time and in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import structlog

from nca.memory_store.errors import NcaError, PreemptedError, StorageError
from nca.memory_store.open_stores import AbsentError
from nca.memory_store.storage.due_times import DueTimes

# A little work for one user. False when there was nothing to do.
Step = Callable[[str], Awaitable[bool]]

POLL_SECONDS = 0.5
AFTER_FAILURE_SECONDS = 15
# A damaged file does not mend itself, and one that is restored or used is queued at once.
AFTER_BAD_FILE_SECONDS = 600
DUE_AT_ONCE = 32
# After a restore every file has changed, and nobody is waiting for them to be looked at.
CHANGED_AT_ONCE = 1

logger = structlog.get_logger()


class JobQueue:
    """`delay` says how long a user with nothing to do now may be left. Steps wait for `ready`."""

    def __init__(
        self,
        name: str,
        due_times: DueTimes,
        steps: Sequence[Step],
        delay: Callable[[str], Awaitable[float]],
        ready: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.name = name
        self._due_times = due_times
        self._steps = steps
        self._delay = delay
        self._ready = ready
        # In order of arrival.
        self._queued: dict[str, None] = {}
        self._current: str | None = None

    def add(self, user: str) -> None:
        self._queued[user] = None

    def note_changes(self, users: list[str]) -> None:
        """They are noted as due, but a step under way would end by writing over that."""
        if self._current in users:
            self.add(self._current)

    async def run(self) -> None:
        while True:
            users = (
                *self._queued,
                *self._due_times.due(self.name, DUE_AT_ONCE),
                *self._due_times.changed(self.name, CHANGED_AT_ONCE),
            )
            worked = [await self._step(user) for user in dict.fromkeys(users)]
            if not any(worked):
                await asyncio.sleep(POLL_SECONDS)

    async def _step(self, user: str) -> bool:
        try:
            await self._begin(user)
            for step in self._steps:
                if await step(user):
                    self.add(user)
                    return True
            self._due_times.postpone(self.name, user, await self._delay(user))
        except PreemptedError:
            self.add(user)
        except AbsentError:
            self._due_times.drop(self.name, user)
        except Exception as error:  # one user's failure must not end everyone's jobs
            reason = str(error) if isinstance(error, NcaError) else None
            logger.warning("upkeep_failed", user=user, error=type(error).__name__, reason=reason)
            is_bad_file = isinstance(error, StorageError)
            delay = AFTER_BAD_FILE_SECONDS if is_bad_file else AFTER_FAILURE_SECONDS
            self._due_times.postpone(self.name, user, delay)
        finally:
            self._current = None
        return False

    async def _begin(self, user: str) -> None:
        try:
            if self._ready:
                await self._ready()
        finally:
            # Before the work, so that a user who is added meanwhile stays queued.
            self._queued.pop(user, None)
            self._current = user
