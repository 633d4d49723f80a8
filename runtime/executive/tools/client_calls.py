"""Calls that a chat client runs itself."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing

from nca.memory_store.agent.records import Precautions
from nca.memory_store.workspace.items import Call
from nca.runtime.executive.tools.action_gate import assess
from nca.runtime.executive.tools.calls import StreamedCalls
from nca.runtime.executive.tools.confirmation import stopped
from nca.runtime.executive.tools.records import Hints
from nca.runtime.models.chat import Delta, Json
from nca.runtime.settings import ToolSettings


async def guarded(
    deltas: AsyncGenerator[Delta], tools: Sequence[Json], settings: ToolSettings
) -> AsyncGenerator[Delta]:
    """For a request that is no user's turn. Nobody can confirm a call that it halts."""
    streamed = StreamedCalls()
    async with aclosing(deltas):
        async for delta in deltas:
            streamed.hear(delta)
            yield delta.model_copy(update={"tool_calls": (), "provider_fields": {}})
    calls, known = streamed.calls(), Precautions(rules=settings.rules)
    hints = declared(tools, calls)
    for call in calls:
        report = assess(
            call, hints.get(call.tool, Hints()), known, ours=False, halt_at=settings.halt_at
        )
        if report.halted:
            yield Delta(text=stopped([call], report.reasons, report.conflict))
            return
    yield streamed.handed_on()


def declared(tools: Sequence[Json], calls: Sequence[Call]) -> dict[str, Hints]:
    """Bridges from MCP put its `annotations` on the tool, or on its function."""
    hints = {}
    for tool in tools:
        function = tool.get("function")
        if isinstance(function, dict) and function.get("name") in [call.tool for call in calls]:
            marks = function.get("annotations") or tool.get("annotations")
            given = marks.items() if isinstance(marks, dict) else ()
            flags = {name: value for name, value in given if isinstance(value, bool)}
            hints[function["name"]] = Hints(
                read_only=flags.get("readOnlyHint"), destructive=flags.get("destructiveHint")
            )
    return hints
