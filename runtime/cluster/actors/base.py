"""What every actor has."""

import asyncio
import os
from collections.abc import Coroutine
from typing import Any

import ray
import structlog

from nca.runtime.cluster.clients.health import ActorStatus
from nca.runtime.logs import configure_logs
from nca.runtime.settings import Settings

logger = structlog.get_logger()


class Actor:
    def __init__(self, name: str, settings: Settings) -> None:
        configure_logs(json=True, file=settings.log_file)
        self.name = name
        self.settings = settings
        self._tasks: set[asyncio.Task[Any]] = set()

    async def ping(self) -> None:
        pass

    async def status(self) -> ActorStatus:
        return ActorStatus(
            name=self.name,
            pid=os.getpid(),
            node=ray.get_runtime_context().get_node_id(),
            gpu=os.environ.get("CUDA_VISIBLE_DEVICES") or None,
            alive=True,
        )

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """The event loop holds its tasks only weakly."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            logger.error("background_task_failed", actor=self.name, error=type(error).__name__)
