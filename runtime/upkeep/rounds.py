"""Visits each memory that may owe work, a little at a time and in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import structlog

from nca.memory_store.errors import NcaError, PreemptedError, StorageError
from nca.memory_store.open_stores import AbsentError
from nca.memory_store.storage.due_times import Timetable

# One step for one user. False when there was nothing to do.
Chore = Callable[[str], Awaitable[bool]]

POLL_SECONDS = 0.5
AFTER_FAILURE_SECONDS = 15
# A damaged file does not mend itself, and one that is restored or used is seen to at once.
AFTER_BAD_FILE_SECONDS = 600
RESTED_AT_ONCE = 32
# After a restore every file has changed, and nobody is waiting for them to be looked at.
CHANGED_AT_ONCE = 1

logger = structlog.get_logger()


class Rounds:
    """`rest` says how long a user with nothing to do now may be left, unless touched."""

    def __init__(
        self,
        name: str,
        timetable: Timetable,
        chores: Sequence[Chore],
        rest: Callable[[str], Awaitable[float]],
        ready: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        self.name = name
        self._timetable = timetable
        self._chores = chores
        self._rest = rest
        self._ready = ready
        # In order of arrival.
        self._touched: dict[str, None] = {}
        self._visiting: str | None = None

    def touch(self, user: str) -> None:
        self._touched[user] = None

    def note_changes(self, users: list[str]) -> None:
        """The timetable has them, but a visit under way would end by writing over that."""
        if self._visiting in users:
            self.touch(self._visiting)

    async def run(self) -> None:
        while True:
            users = (
                *self._touched,
                *self._timetable.rested(self.name, RESTED_AT_ONCE),
                *self._timetable.changed(self.name, CHANGED_AT_ONCE),
            )
            worked = [await self._visit(user) for user in dict.fromkeys(users)]
            if not any(worked):
                await asyncio.sleep(POLL_SECONDS)

    async def _visit(self, user: str) -> bool:
        try:
            await self._begin(user)
            for chore in self._chores:
                if await chore(user):
                    self.touch(user)
                    return True
            self._timetable.rest(self.name, user, await self._rest(user))
        except PreemptedError:
            self.touch(user)
        except AbsentError:
            self._timetable.drop(self.name, user)
        except Exception as error:  # one user's trouble must not end everyone's upkeep
            reason = str(error) if isinstance(error, NcaError) else None
            logger.warning("upkeep_failed", user=user, error=type(error).__name__, reason=reason)
            bad_file = isinstance(error, StorageError)
            rest = AFTER_BAD_FILE_SECONDS if bad_file else AFTER_FAILURE_SECONDS
            self._timetable.rest(self.name, user, rest)
        finally:
            self._visiting = None
        return False

    async def _begin(self, user: str) -> None:
        try:
            if self._ready:
                await self._ready()
        finally:
            # Before the work, so that a touch meanwhile is kept.
            self._touched.pop(user, None)
            self._visiting = user
