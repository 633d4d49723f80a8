"""The memory as MCP tools. Whose memory is settled by the connection, never by the model."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import Field

from nca.configs import release, wording
from nca.memory_store.browsing.traces import Trace
from nca.memory_store.errors import NcaError
from nca.memory_store.forgetting import subjects
from nca.memory_store.knowledge.context.block import FEWEST_TOKENS, MOST_TOKENS
from nca.memory_store.memory import Memory
from nca.memory_store.metadata import Metadata, Where, matches
from nca.memory_store.records import Hit, Message, Moment, Name, Record, Role, checked_text

# What is recalled goes into the caller's prompt.
MOST_RECALLED = 100
# A longer message is recalled as the passage that matched, and `get` has the rest.
WHOLE_CHARACTERS = 4000
CONTEXT_TOKENS = 3000
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(destructive_hint=False, open_world_hint=False)
_ERASES = ToolAnnotations(destructive_hint=True, open_world_hint=False)

_NOTHING = "Nothing is known of the user yet."
# A fenced block of code, or else a paragraph.
_UNITS = re.compile(r"^ *```.*?(?:^ *```|\Z)|(?:^(?! *```)[^\n]+\n?)+", re.DOTALL | re.MULTILINE)

_Id = Annotated[Name, Field(description="From `recall`, `list` or `remember`.")]
_Limit = Annotated[int, Field(ge=1, le=MOST_RECALLED)]
_Where = Annotated[
    Where | None, Field(description="Metadata that must match. A list matches any of its values.")
]
_Conversation = Annotated[Name | None, Field(description="Only this one. Leave out for all.")]
_After = Annotated[Moment | None, Field(description="Only what was said from then on.")]
_Before = Annotated[Moment | None, Field(description="Only what was said before then.")]


@dataclass(frozen=True)
class Connection:
    """Whose memory a client reaches."""

    memory: Memory
    # It goes on all that the client stores, and filters all that it reads.
    scope: Metadata
    # Entered around an edit or a forget.
    erasing: Callable[[], AbstractContextManager[None]] = nullcontext


class Stored(Record):
    id: str


class Forgetting(Record):
    """`memories` lists what would go, or counts what went."""

    memories: list[subjects.Memory] | int
    redacted_replies: int = 0


class ShownMemory(Record):
    """Unless `is_whole`, `text` is a part of a long memory, and `get` has all of it."""

    id: str
    text: str
    is_whole: bool
    role: Role
    speaker: str | None
    at: datetime
    conversation: str
    metadata: Metadata


class Found(ShownMemory):
    score: float


class Listing(Record):
    memories: list[ShownMemory]
    total: int
    next_cursor: str | None


class Findings(Record):
    memories: list[Found]


class _LenientServer(MCPServer[Any]):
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


def memory_tools(connection_of: Callable[[Context[Any, Any]], Connection]) -> MCPServer[Any]:
    server: MCPServer[Any] = _LenientServer(
        "nca",
        instructions=wording("mcp", "instructions"),
        version=release(),
        log_level=None,
        subscriptions=False,
    )

    @server.tool(annotations=_ADDS)
    async def remember(
        text: Annotated[
            str,
            Field(description="One thing, clear by itself. Keep code, paths and names exact."),
        ],
        ctx: Context[Any, Any],
        metadata: Annotated[
            Metadata | None, Field(description='To filter by later: {"topic": "deploys"}.')
        ] = None,
        speaker: Annotated[Name | None, Field(description="Who, if not the user.")] = None,
        at: Annotated[Moment | None, Field(description="When it was said, if not now.")] = None,
        conversation: Name = "default",
        id: Annotated[Name | None, Field(description="Yours, unique to this text.")] = None,
    ) -> Stored:
        """Keep a preference, decision, correction or finding for later sessions.

        Write what the user said in the first person, as they would.
        """
        with _as_tool_errors():
            client = connection_of(ctx)
            message = Message(
                text=checked_text(text),
                speaker=speaker,
                at=at,
                conversation=conversation,
                id=id,
                metadata=_tagged(client, metadata or {}),
            )
            (stored,) = await client.memory.remember([message])
        return Stored(id=stored)

    @server.tool(annotations=_READS)
    async def recall(
        query: Annotated[str, Field(description="A question, a few words or an exact name.")],
        ctx: Context[Any, Any],
        limit: _Limit = 10,
        where: _Where = None,
        conversation: _Conversation = None,
        after: _After = None,
        before: _Before = None,
        as_of: Annotated[Moment | None, Field(description="Hides what was said later.")] = None,
    ) -> Findings:
        """Search the memory for something particular. The best come first, each with its date."""
        with _as_tool_errors():
            client = connection_of(ctx)
            hits = await client.memory.recall(
                query,
                limit=limit,
                as_of=as_of,
                where=_narrowed(client, where),
                after=after,
                before=before,
                conversation=conversation,
            )
        return Findings(
            memories=[Found(**dict(_shown(hit, hit.passage)), score=hit.score) for hit in hits]
        )

    @server.tool(annotations=_READS, structured_output=False)
    async def context(
        message: Annotated[str, Field(description="The user's request, or the task at hand.")],
        ctx: Context[Any, Any],
        tokens: Annotated[int, Field(ge=FEWEST_TOKENS, le=MOST_TOKENS)] = CONTEXT_TOKENS,
        where: _Where = None,
    ) -> str:
        """All that is worth knowing before a task: standing rules, facts and related memories.

        It quotes in brief. Use `recall` or `get` for code that you mean to copy.
        """
        with _as_tool_errors():
            client = connection_of(ctx)
            block = await client.memory.context(
                message, tokens=tokens, where=_narrowed(client, where)
            )
        return block.text or _NOTHING

    @server.tool(annotations=_READS)
    async def get(id: _Id, ctx: Context[Any, Any]) -> ShownMemory:
        """One memory, whole and exactly as it was stored."""
        with _as_tool_errors():
            return _shown(await _own(connection_of(ctx), id))

    @server.tool(name="list", annotations=_READS)
    async def list_memories(
        ctx: Context[Any, Any],
        limit: _Limit = 20,
        cursor: Annotated[str | None, Field(description="The last page's `next_cursor`.")] = None,
        where: _Where = None,
        conversation: _Conversation = None,
        after: _After = None,
        before: _Before = None,
    ) -> Listing:
        """Page through the memories, newest first: to see what was stored lately, or to tidy up."""
        with _as_tool_errors():
            client = connection_of(ctx)
            page = await client.memory.memories(
                limit=limit,
                cursor=cursor,
                where=_narrowed(client, where),
                conversation=conversation,
                after=after,
                before=before,
            )
        memories = [_shown(trace, trace.text[:WHOLE_CHARACTERS]) for trace in page.memories]
        return Listing(memories=memories, total=page.total, next_cursor=page.next_cursor)

    @server.tool(annotations=_ERASES)
    async def update(
        id: _Id,
        text: Annotated[str, Field(description="The whole new text.")],
        ctx: Context[Any, Any],
    ) -> ShownMemory:
        """Correct a memory that is wrong. It keeps its id and date, and its old text is erased."""
        with _as_tool_errors():
            await _own(client := connection_of(ctx), id)
            with client.erasing():
                return _shown(await client.memory.edit(id, text))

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
        with _as_tool_errors():
            client = connection_of(ctx)
            if about:
                found = await client.memory.about(about, where=client.scope)
                return Forgetting(memories=found)
            for one in chosen if client.scope else ():
                await _own(client, one)
            with client.erasing():
                return Forgetting(**dict(await client.memory.forget(*chosen)))

    @server.tool(annotations=_READS, structured_output=False)
    async def portrait(ctx: Context[Any, Any], where: _Where = None) -> str:
        """Who the user is and what matters to them now, as Markdown."""
        with _as_tool_errors():
            client = connection_of(ctx)
            return await client.memory.portrait(where=_narrowed(client, where)) or _NOTHING

    return server


async def _own(client: Connection, id: str) -> Trace:
    """A memory outside the connection's scope is not found."""
    return await client.memory.get(id, where=client.scope)


def _narrowed(client: Connection, where: Where | None) -> Where:
    """A model may narrow the connection's scope, and never widen it."""
    asked = where or {}
    return asked | {
        key: [value] if key not in asked or matches(client.scope, {key: asked[key]}) else []
        for key, value in client.scope.items()
    }


def _tagged(client: Connection, metadata: Metadata) -> Metadata:
    if clashes := [key for key, value in client.scope.items() if metadata.get(key, value) != value]:
        raise ToolError(f"This connection sets {clashes[0]!r} itself. Leave it out of `metadata`.")
    return metadata | client.scope


def _shown(memory: Hit | Trace, part: str | None = None) -> ShownMemory:
    """With `part`, a long message gives only that, widened to whole lines and blocks of code."""
    text = memory.text
    if part and len(text) > WHOLE_CHARACTERS:
        text = _unbroken(text, part)
    fields = memory.model_dump(include=set(ShownMemory.model_fields))
    return ShownMemory.model_validate(fields | {"text": text, "is_whole": text == memory.text})


def _unbroken(text: str, part: str) -> str:
    end = (start := max(0, text.find(part))) + len(part)
    for unit in _UNITS.finditer(text):
        if unit.start() < end and start < unit.end() and len(unit[0]) <= 2 * WHOLE_CHARACTERS:
            start, end = min(start, unit.start()), max(end, unit.end())
    return text[start:end]


@contextmanager
def _as_tool_errors() -> Iterator[None]:
    """The SDK hides the message of any other error from the model."""
    try:
        yield
    except NcaError as error:
        raise ToolError(str(error)) from None
