"""Reading that a user has asked for now. It goes on after their request has been answered."""

import asyncio
from typing import TYPE_CHECKING

import structlog

from nca.memory_store.clock import system_clock
from nca.memory_store.errors import NcaError
from nca.memory_store.knowledge.calls import ModelProfile
from nca.memory_store.knowledge.reading.backlog import Estimate
from nca.memory_store.knowledge.sleep.run import sleep
from nca.memory_store.records import Record
from nca.runtime.models.structured import Asker
from nca.runtime.upkeep.sleep import profile_of

if TYPE_CHECKING:
    from nca.runtime.service import Service

logger = structlog.get_logger()


class Reading(Record):
    """`error` says why the last reading that was asked for fell short."""

    messages: int
    unread: Estimate
    is_running: bool
    error: str | None


class Readings:
    """At most one for each user. How far it has come is in their file, so a stop loses nothing."""

    def __init__(self, service: "Service") -> None:
        self._service = service
        self._profile = profile_of(service.settings, service.reasoner.light_card)
        self._running: dict[str, asyncio.Task[None]] = {}
        self._errors: dict[str, str] = {}

    async def of(self, user: str) -> Reading:
        # Before the count, or a reading that ends meanwhile would seem to have left some unread.
        is_running, error = user in self._running, self._errors.get(user)
        try:
            profile = await self._profile()
        except NcaError as failure:
            profile, error = ModelProfile(), error or str(failure)
        messages, unread = await self._service.memory(user).sleeping.backlog(profile)
        return Reading(messages=messages, unread=unread, is_running=is_running, error=error)

    def start(self, user: str) -> None:
        if user not in self._running:
            self._errors.pop(user, None)
            self._running[user] = task = asyncio.create_task(self._read(user))
            task.add_done_callback(lambda _: self._running.pop(user))

    async def stop(self, user: str) -> None:
        if task := self._running.get(user):
            task.cancel()
            await asyncio.wait([task])

    async def _read(self, user: str) -> None:
        memory, ask = self._service.memory(user).sleeping, Asker(self._service.reasoner.ask)
        try:
            report = await sleep(
                memory, ask, system_clock(), depth="full", everything=True, profile=self._profile
            )
        except Exception as error:  # nobody awaits this, so it is told at the next look
            logger.warning("reading_failed", error=type(error).__name__)
            is_ours = isinstance(error, NcaError)
            self._errors[user] = str(error) if is_ours else "It failed. The server's log says why."
        else:
            if report.model_error:
                self._errors[user] = report.model_error
