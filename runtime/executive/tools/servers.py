"""One MCP server's tools. The connection is made when first needed, and again after it is lost."""

import asyncio
import json
import re
from typing import TYPE_CHECKING

import structlog

from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import SAFE_MESSAGE_CHARACTERS, encodable
from nca.memory_store.text.excerpts import clipped
from nca.runtime.executive.tools.records import Hints, Result, Tool
from nca.runtime.models.chat import Json
from nca.runtime.settings import ServerSettings

if TYPE_CHECKING:
    from mcp import Client, types

LONGEST_NAME = 64
MOST_PAGES = 50

# Ends with the connection, or with why there is none.
Attempt = asyncio.Future["Client | str"]

logger = structlog.get_logger()


class ToolServer:
    def __init__(self, name: str, settings: ServerSettings) -> None:
        self.name = name
        self.settings = settings
        self._tools: dict[str, Tool] = {}
        self._own_names: dict[str, str] = {}
        # The SDK's connection must end in the task that began it. Callers share one attempt.
        self._holding: tuple[asyncio.Task[None], Attempt] | None = None

    async def tools(self) -> list[Tool]:
        await self._client(self._attempt())
        return list(self._tools.values())

    async def call(self, tool: str, arguments: Json) -> Result:
        from mcp import MCPError
        from mcp.types import CONNECTION_CLOSED, REQUEST_TIMEOUT

        try:
            client = await self._client(attempt := self._attempt())
        except UnavailableError as error:
            return Result.refusal(str(error))
        try:
            answer = await client.call_tool(self._own_names.get(tool, tool), arguments)
        except Exception as error:  # the SDK passes on whatever its transport raises
            code = error.code if isinstance(error, MCPError) else CONNECTION_CLOSED
            if code not in (CONNECTION_CLOSED, REQUEST_TIMEOUT):
                return Result.refusal(encodable(str(error)))
            logger.warning("tool_gave_no_answer", server=self.name, error=type(error).__name__)
            # It raises a RuntimeError for a result that breaks the tool's own schema.
            is_lost = code == CONNECTION_CLOSED and type(error) is not RuntimeError
            if is_lost and self._holding and self._holding[1] is attempt:
                await self.close()
            return Result(text="", failed=True, uncertain=True, worth_keeping=False)
        return Result(text=_text(answer), failed=answer.is_error)

    async def close(self) -> None:
        if self._holding:
            (holder, _), self._holding = self._holding, None
            holder.cancel()
            await asyncio.wait([holder])

    def _attempt(self) -> Attempt:
        if self._holding is None or self._holding[0].done():
            attempt: Attempt = asyncio.get_running_loop().create_future()
            holder = asyncio.create_task(self._hold(attempt))
            holder.add_done_callback(lambda _: _settle(attempt, "it was closed"))
            self._holding = holder, attempt
        return self._holding[1]

    async def _client(self, attempt: Attempt) -> "Client":
        if isinstance(outcome := await asyncio.shield(attempt), str):
            raise UnavailableError(
                f"The tool server {self.name!r} cannot be reached ({outcome}). "
                f"Check tools.servers.{self.name}."
            )
        return outcome

    async def _hold(self, attempt: Attempt) -> None:
        try:
            async with (
                asyncio.timeout(self.settings.timeout_seconds) as limit,
                self._new_client() as client,
            ):
                await self._list(client)
                limit.reschedule(None)
                attempt.set_result(client)
                await asyncio.Event().wait()
        except Exception as error:
            logger.warning("tool_server_lost", server=self.name, error=type(error).__name__)
            _settle(attempt, _cause(error))

    def _new_client(self) -> "Client":
        from mcp import Client, StdioServerParameters
        from mcp.client.oauth import BearerAuth

        server, key = self.settings, self.settings.api_key
        if server.url:
            auth = BearerAuth(key.get_secret_value()) if key else None
            return Client(server.url, auth=auth, read_timeout_seconds=server.timeout_seconds)
        program = StdioServerParameters(
            command=server.command or "",
            args=list(server.args),
            env={name: value.get_secret_value() for name, value in server.env.items()},
            cwd=server.cwd,
        )
        return Client(program, read_timeout_seconds=server.timeout_seconds)

    async def _list(self, client: "Client") -> None:
        listed, cursor = [], None
        for _ in range(MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            listed += page.tools
            if not (cursor := page.next_cursor):
                break
        # OpenAI allows only these characters in a name.
        named = {
            re.sub(r"[^\w-]", "_", f"{self.name}_{t.name}", flags=re.ASCII)[:LONGEST_NAME]: t
            for t in listed
        }
        self._own_names = {name: tool.name for name, tool in named.items()}
        self._tools = {name: self._described(name, tool) for name, tool in named.items()}

    def _described(self, name: str, tool: "types.Tool") -> Tool:
        declared = tool.annotations
        hints = Hints(
            read_only=declared and declared.read_only_hint,
            destructive=False
            if tool.name in self.settings.trusted
            else declared and declared.destructive_hint,
            idempotent=declared and declared.idempotent_hint,
        )
        return Tool(
            name=name, description=tool.description or "", parameters=tool.input_schema, hints=hints
        )


def _settle(attempt: Attempt, trouble: str) -> None:
    if not attempt.done():
        attempt.set_result(trouble)


def _text(answer: "types.CallToolResult") -> str:
    blocks = (getattr(block, "resource", block) for block in answer.content)
    texts = [
        getattr(block, "text", None) or f"[{getattr(block, 'type', 'file')}]" for block in blocks
    ]
    if not texts and answer.structured_content is not None:
        texts = [json.dumps(answer.structured_content, ensure_ascii=False)]
    return encodable(clipped("\n".join(texts), SAFE_MESSAGE_CHARACTERS))


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
