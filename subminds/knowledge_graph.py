"""Supplies what is known of the entities in play, two hops out, and seeds the next recall."""

from typing import TYPE_CHECKING

from pydantic import Field

from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Record
from nca.memory_store.understanding.records import Relation
from nca.subminds.contract import Ask, Finding, FinishedTurn, Memory
from nca.subminds.reading import assertions

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

MOST_RELATIONS = 3


class Link(Record):
    subject: str = Field(max_length=40)
    relation: str = Field(max_length=40)
    object: str = Field(max_length=40)


class Links(Record):
    relations: list[Link] = Field(max_length=MOST_RELATIONS)


async def analyse(turn: FinishedTurn, memory: Memory) -> Finding | None:
    relations = await memory.run(_relations, turn.message.text, turn.percept.entities)
    return _finding(relations)


async def deepen(
    turn: FinishedTurn, memory: Memory, found: Finding | None, ask: Ask
) -> Finding | None:
    """Reads relations that the rules missed, and keeps those that the message spells out."""
    said, names = " ".join(assertions(turn.message.text)), turn.percept.entities
    if len(names) < 2 or not said or (found and turn.message.id in found.sources):
        return None
    links = await ask("knowledge_graph", Links, names=", ".join(names), message=quoted(said))
    stated = [
        Relation(**dict(link), text=" ".join(dict(link).values()), sources=(turn.message.id,))
        for link in links.relations
        if {link.subject, link.object} <= set(names) and _in_order(said, *dict(link).values())
    ]
    known = await memory.run(_relations, turn.message.text, names)
    return _finding([*stated, *known]) if stated else None


def _relations(parts: "Parts", text: str, names: tuple[str, ...]) -> list[Relation]:
    in_play = [*names, *parts.graph.aliases(text)]
    return parts.graph.relations(in_play, hops=2, limit=MOST_RELATIONS) if in_play else []


def _finding(relations: list[Relation]) -> Finding | None:
    if not (relations := relations[:MOST_RELATIONS]):
        return None
    return Finding(
        text="Known: "
        + quoted("; ".join(relation.text.rstrip(".") for relation in relations), 240),
        seeds=tuple(dict.fromkeys(name for r in relations for name in (r.subject, r.object))),
        sources=tuple(source for relation in relations for source in relation.sources),
    )


def _in_order(text: str, *pieces: str) -> bool:
    for piece in pieces:
        if not piece.strip() or piece not in text:
            return False
        text = text.partition(piece)[2]
    return True
