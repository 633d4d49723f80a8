"""The memory as MCP tools. Whose memory is settled by the connection, never by the model."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated, Any, Concatenate, Protocol

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import Field

from nca.configs import release
from nca.memory_store.errors import NcaError
from nca.memory_store.forgetting.erasure import Forgotten
from nca.memory_store.forgetting.subjects import Memory
from nca.memory_store.records import Message, Moment, Name, Record, Role, checked_text
from nca.memory_store.store import MemoryStore
from nca.runtime.bus.purging import purge_cues
from nca.runtime.settings import Settings
from nca.subminds.contract import P, R

# What is recalled goes into the caller's prompt.
MOST_RECALLED = 100
_INSTRUCTIONS = (
    "A lasting memory of the user. Read `portrait` when a conversation begins, `recall` before "
    "answering anything about the user or their past, and `remember` what they tell you."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
_ERASES = ToolAnnotations(destructive_hint=True, open_world_hint=False)


class Desk(Protocol):
    """One user's store, wherever it is."""

    async def call(
        self, method: Callable[Concatenate[MemoryStore, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R: ...

    async def forget(self, *ids: str) -> Forgotten: ...


class LocalDesk:
    def __init__(self, store: MemoryStore, settings: Settings, user: str) -> None:
        self._store = store
        self._settings = settings
        self._user = user

    async def call(
        self, method: Callable[Concatenate[MemoryStore, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        return await asyncio.to_thread(method, self._store, *args, **kwargs)

    async def forget(self, *ids: str) -> Forgotten:
        forgotten = await self.call(MemoryStore.forget, *ids)
        await purge_cues(self._settings, self._user)
        return forgotten


class Stored(Record):
    id: str


class Forgetting(Record):
    """`memories` lists what would go, or counts what went."""

    memories: list[Memory] | int
    redacted_replies: int = 0


class Found(Record):
    """`text` is the passage that matched, where the message is long."""

    id: str
    text: str
    role: Role
    speaker: str | None
    at: datetime
    score: float


class Findings(Record):
    memories: list[Found]


class _ForModels(MCPServer[Any]):
    """Models fill in the arguments that they mean to leave out."""

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        schemas = {tool.name: tool.input_schema for tool in await self.list_tools()}
        required = schemas.get(name, {}).get("required", ())
        given = {
            key: value
            for key, value in arguments.items()
            if key in required or value not in (None, "", "null")
        }
        return await super().call_tool(name, given, context)


def memory_tools(desk_for: Callable[[Context[Any, Any]], Desk]) -> MCPServer[Any]:
    server: MCPServer[Any] = _ForModels(
        "nca",
        instructions=_INSTRUCTIONS,
        version=release(),
        log_level=None,
        subscriptions=False,
    )

    @server.tool(annotations=_ADDS)
    async def remember(
        text: Annotated[str, Field(description="What was said, in the first person.")],
        ctx: Context[Any, Any],
        speaker: Annotated[Name | None, Field(description="Who, if not the user.")] = None,
        at: Annotated[Moment | None, Field(description="When it was said, if not now.")] = None,
        conversation: Name = "default",
        id: Annotated[Name | None, Field(description="Yours, unique to this text.")] = None,
    ) -> Stored:
        """Keep something that the user said, to be recalled in any later conversation."""
        with _told():
            message = Message(
                text=checked_text(text), speaker=speaker, at=at, conversation=conversation, id=id
            )
            (stored,) = await desk_for(ctx).call(MemoryStore.remember, [message])
        return Stored(id=stored)

    @server.tool(annotations=_READS)
    async def recall(
        query: Annotated[str, Field(description="A question, or a few words.")],
        ctx: Context[Any, Any],
        limit: Annotated[int, Field(ge=1, le=MOST_RECALLED)] = 10,
        as_of: Annotated[Moment | None, Field(description="Hides what was said later.")] = None,
    ) -> Findings:
        """Find what the user has said that bears on a query, best first, each with its date."""
        with _told():
            hits = await desk_for(ctx).call(MemoryStore.recall, query, limit=limit, as_of=as_of)
        found = (
            hit.model_dump(include=set(Found.model_fields)) | {"text": hit.passage} for hit in hits
        )
        return Findings(memories=list(map(Found.model_validate, found)))

    @server.tool(annotations=_ERASES)
    async def forget(
        ctx: Context[Any, Any],
        about: Annotated[str | None, Field(description="A subject, such as a name.")] = None,
        ids: Annotated[list[Name] | None, Field(description="The memories to erase.")] = None,
        id: Annotated[Name | None, Field(description="One memory to erase.")] = None,
    ) -> Forgetting:
        """Erase memories for good, with all that was drawn from them.

        `about` erases nothing: it lists the memories on a subject. Show them to the user, and
        pass the `ids` of those that they want gone.
        """
        chosen = [*(ids or ()), *filter(None, [id])]
        if bool(about) == bool(chosen):
            raise ToolError("Give either `about`, to see what would go, or `ids`, to erase them.")
        with _told():
            if about:
                return Forgetting(memories=await desk_for(ctx).call(MemoryStore.about, about))
            return Forgetting(**dict(await desk_for(ctx).forget(*chosen)))

    @server.tool(annotations=_READS, structured_output=False)
    async def portrait(ctx: Context[Any, Any]) -> str:
        """Who the user is and what matters to them now, as Markdown."""
        with _told():
            known = await desk_for(ctx).call(MemoryStore.portrait)
        return known or "Nothing is known of the user yet."

    return server


@contextmanager
def _told() -> Iterator[None]:
    """The SDK hides the message of any other error from the model."""
    try:
        yield
    except NcaError as error:
        raise ToolError(str(error)) from None
