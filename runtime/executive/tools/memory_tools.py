"""The reasoner's tools on its own memory."""

from datetime import date

from nca.configs import wording
from nca.memory_store.agent.records import Excerpt, Work
from nca.memory_store.memory import Memory
from nca.memory_store.records import encodable
from nca.runtime.executive.tools.records import Hints, Result, Tool
from nca.runtime.models.chat import Json

ARGUMENT_CHARACTERS = 1000
_ARGUMENTS = {"recall": "query", "read_day": "date", "note": "text", "set_focus": "text"}


def memory_tools() -> list[Tool]:
    return [
        Tool(
            name=name,
            description=wording("tools", name),
            parameters={
                "type": "object",
                "properties": {argument: {"type": "string"}},
                "required": [argument],
            },
            # A line on the agent's own scratchpad changes nothing of the user's.
            hints=Hints(read_only=True),
        )
        for name, argument in _ARGUMENTS.items()
    ]


async def use(name: str, arguments: Json, memory: Memory, work: Work) -> Result:
    given = arguments.get(_ARGUMENTS[name])
    if not isinstance(given, str) or not (text := encodable(given[:ARGUMENT_CHARACTERS]).strip()):
        return Result.refusal(f"Give `{_ARGUMENTS[name]}` as a string.")
    if name == "recall":
        return _found(await memory.tools.recall(text, work))
    if name == "read_day":
        try:
            day = date.fromisoformat(text)
        except ValueError:
            return Result.refusal("Give `date` as YYYY-MM-DD.")
        return _found(await memory.tools.read_day(day, work))
    await memory.tools.note("scratchpad" if name == "note" else "focus", text, work)
    return Result(text=wording("tools", "noted"), worth_keeping=False)


def _found(excerpt: Excerpt) -> Result:
    text = excerpt.text or wording("tools", "nothing_found")
    return Result(text=text, worth_keeping=False, sources=excerpt.sources)
