"""The tools that one process can run, from memory and from the configured servers."""

import asyncio
import time
from collections.abc import Mapping
from typing import NamedTuple

import structlog

from nca.memory_store.errors import UnavailableError
from nca.runtime.executive.tools.memory_tools import memory_tools
from nca.runtime.executive.tools.records import Tool
from nca.runtime.executive.tools.servers import ToolServer
from nca.runtime.settings import ToolSettings

RETRY_SECONDS = 30
# For a server that is starting. It goes on starting after that.
TURN_WAITS_SECONDS = 20

logger = structlog.get_logger()


class ServedTool(NamedTuple):
    """`server` is None for a tool on memory."""

    tool: Tool
    server: ToolServer | None


# By name, in the order in which a model is offered them.
Tools = Mapping[str, ServedTool]


class Toolbox:
    def __init__(self, settings: ToolSettings) -> None:
        self._own = [ServedTool(tool, None) for tool in memory_tools()] if settings.memory else []
        self._servers = [ToolServer(name, server) for name, server in settings.servers.items()]
        self._down_until: dict[str, float] = {}

    async def tools(self, user: str, *, require_all: bool = False) -> Tools:
        """A server that is down is left out, or with `require_all` is an error."""
        allowed = [s for s in self._servers if s.settings.users is None or user in s.settings.users]
        served = await asyncio.gather(*(self._of(server, require_all) for server in allowed))
        return {one.tool.name: one for group in (*served, self._own) for one in group}

    async def close(self) -> None:
        await asyncio.gather(*(server.close() for server in self._servers))

    async def _of(self, server: ToolServer, needed: bool) -> list[ServedTool]:
        if not needed and time.monotonic() < self._down_until.get(server.name, 0):
            return []
        try:
            async with asyncio.timeout(None if needed else TURN_WAITS_SECONDS):
                return [ServedTool(tool, server) for tool in await server.tools()]
        except (UnavailableError, TimeoutError) as error:
            if needed:
                raise
            logger.warning("tools_left_out", server=server.name, reason=str(error) or "it is slow")
            self._down_until[server.name] = time.monotonic() + RETRY_SECONDS
            return []
