"""Entities and relations, as callers get them."""

from nca.memory_store.records import Record


class Relation(Record):
    """An edge between two entities. `sources` are message ids."""

    subject: str
    relation: str
    object: str
    text: str
    sources: tuple[str, ...]


class Node(Record):
    name: str
    aliases: tuple[str, ...] = ()
    mentions: int


class Edge(Record):
    """`source` and `target` are node names; `weight` counts the messages behind the edge."""

    source: str
    target: str
    relation: str
    weight: int


class GraphView(Record):
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
