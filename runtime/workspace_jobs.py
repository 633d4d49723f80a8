"""The workspace's methods that are called through `memory.run`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nca.memory_store.records import Message
from nca.memory_store.workspace.items import Item
from nca.memory_store.workspace.journal import Claim, Entry
from nca.memory_store.workspace.procedures import Advice

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts


def journal_entries(parts: "Parts", owner: str, first: int = 0) -> list[Entry]:
    return parts.workspace.journal.entries(owner, first)


def write_item(parts: "Parts", item: Item, claim: Claim) -> None:
    parts.workspace.journal.write(item, claim)


def drop_item(parts: "Parts", shape: type[Item], id: str) -> None:
    parts.workspace.items.drop(shape, id)


def advice_for(parts: "Parts", seq: int) -> Advice:
    return parts.workspace.procedures.for_goal(seq)


def keep_results(parts: "Parts", results: Sequence[Message]) -> list[str]:
    return parts.workspace.tool_results.keep(results)


def recycle(parts: "Parts") -> float:
    return parts.workspace.tool_results.recycle()
