"""The reasoner's tools on its own memory. They run beside the user's file."""

from datetime import date
from typing import TYPE_CHECKING

from nca.configs import wording
from nca.memory_store.records import Query, encodable
from nca.memory_store.text.excerpts import one_line
from nca.memory_store.workspace.daily_log import compacted, messages_on
from nca.memory_store.workspace.items import ScratchpadLine
from nca.runtime.executive.tools.records import Hints, Result, Tool
from nca.runtime.loop.phrasing import Phrasing
from nca.runtime.models.chat import Json

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

HITS = 6
# Lines of what is known now, which messages alone may give as it used to be.
KNOWN = 3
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
            # A line on the agent's own pad changes nothing of the user's.
            hints=Hints(read_only=True),
        )
        for name, argument in _ARGUMENTS.items()
    ]


def use(parts: "Parts", name: str, arguments: Json, conversation: str, message: str) -> Result:
    """`message` is the id of the one that is being worked on."""
    given = arguments.get(_ARGUMENTS[name])
    if not isinstance(given, str) or not (text := encodable(given[:ARGUMENT_CHARACTERS]).strip()):
        return Result.refusal(f"Give `{_ARGUMENTS[name]}` as a string.")
    if name == "recall":
        return _recall(parts, text, message)
    if name == "read_day":
        return _read_day(parts, text)
    jotting = ScratchpadLine(text=text)
    parts.workspace.scratchpads.add_line(
        conversation, "scratchpad" if name == "note" else "focus", jotting
    )
    return Result(text=wording("tools", "noted"), worth_keeping=False)


def _recall(parts: "Parts", text: str, message: str) -> Result:
    hits = parts.recall(
        Query(text=text, at=parts.clock(), limit=HITS, exclude=frozenset([message]))
    )
    phrase = Phrasing(embedded=False, zone=parts.settings.zone)
    known = parts.portrait_index.context(text, KNOWN).entries
    lines = [
        *(wording("tools", "known", text=one_line(entry.text)) for entry in known),
        *(phrase.memory(hit) for hit in hits),
    ]
    return Result(
        text="\n".join(lines) or wording("tools", "nothing_found"),
        worth_keeping=False,
        sources=(*(hit.id for hit in hits), *(id for entry in known for id in entry.sources)),
    )


def _read_day(parts: "Parts", text: str) -> Result:
    try:
        day = date.fromisoformat(text)
        messages = messages_on(parts.file, day)
    except (ValueError, OverflowError):
        return Result.refusal("Give `date` as YYYY-MM-DD.")
    log = compacted(messages, day)
    sources = tuple(message.id for message in messages)
    return Result(
        text=log or wording("tools", "nothing_found"), worth_keeping=False, sources=sources
    )
