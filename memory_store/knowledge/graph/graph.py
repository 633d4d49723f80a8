"""Entities, the relations between them, and the messages that they lead to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import combinations

from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.knowledge.graph.causes import Causes
from nca.memory_store.knowledge.graph.directory import Directory, Entry
from nca.memory_store.knowledge.graph.names import Names
from nca.memory_store.knowledge.graph.records import Edge, GraphView, Relation
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.text.entities import entity_key

# These bound the subgraph, and so the time, at any size of memory.
MOST_STARTS = 6
MOST_NEIGHBOURS = 6
MOST_ENTITIES = 16
MENTIONS_READ = 48
FAINTEST = 0.1

ALIAS_STRENGTH = 0.95
SEED_STRENGTH = 0.6
CO_MENTIONED = "mentioned with"


class Graph:
    def __init__(self, file: MemoryFile, names: Names, facts: Facts, causes: Causes) -> None:
        self._db = file.db
        self._log = file.log
        self._clock = file.clock
        self._settings = file.settings.understanding
        self._names = names
        self._facts = facts
        self._causes = causes

    def activation(
        self, text: str, seeds: Iterable[str] = (), as_of: datetime | None = None
    ) -> dict[int, float]:
        """How strongly each message is reached from what a text names or asks the cause of."""
        until = as_of.timestamp() if as_of else float("inf")
        with self._db.snapshot():
            starts = dict.fromkeys(self._names.in_question(text), 1.0)
            for seed in seeds:
                starts.setdefault(entity_key(seed), SEED_STRENGTH)
            reached = self._causes.asked_about(text, until)
            for key, strength in self._spread(starts, until).items():
                seqs = self._names.mentioning(key, until, MENTIONS_READ)
                share = strength * self._damping(len(seqs))
                for seq in seqs if share >= FAINTEST else ():
                    reached[seq] = 1 - (1 - reached.get(seq, 0.0)) * (1 - share)
        return reached

    def aliases(self, text: str) -> list[str]:
        """Other names of the entities that a text names, as a message would put them."""
        found = self._names.aliases(self._names.in_question(text)[:MOST_STARTS])
        return list(dict.fromkeys(name.rpartition("'s ")[2] for name in found.values()))

    def relations(self, names: Sequence[str], hops: int = 2, limit: int = 12) -> list[Relation]:
        """What now holds of these entities and of those that they lead to, nearest first."""
        found: dict[str, Relation] = {}
        seen: set[str] = set()
        keys = [entity_key(name) for name in names[:MOST_STARTS]]
        for _ in range(hops):
            frontier = {*keys, *self._names.aliases(keys)} - seen
            seen |= frontier
            facts = self._facts.about(frontier, self._clock())[: limit + len(found)]
            for fact in facts:
                found.setdefault(
                    fact.id,
                    Relation(
                        subject=fact.subject,
                        relation=fact.relation,
                        object=fact.value,
                        text=fact.text,
                        sources=fact.sources,
                    ),
                )
            ends = (
                end for fact in facts for end in (fact.value, fact.subject) if end[:1].isupper()
            )
            keys = [key for key in dict.fromkeys(map(entity_key, ends)) if key not in seen]
            keys = keys[:MOST_NEIGHBOURS]
        return list(found.values())[:limit]

    def causes_of(self, seqs: Iterable[int]) -> dict[int, list[str]]:
        """Ids of the messages that tell what brought each of these about."""
        return self._causes.of(seqs)

    def directory(self) -> Directory:
        """Make and use it inside one snapshot or transaction."""
        return Directory(self._log, self._names, self._facts.entity_keys())

    def overview(self, limit: int, around: str | None = None) -> GraphView:
        """The most mentioned entities, or those nearest to one, with the edges among them."""
        with self._db.snapshot():
            near = self._spread({entity_key(around): 1.0}, float("inf")) if around else None
            shown = [
                entry
                for entry in self.directory().real()
                if near is None or near.keys() & entry.names.keys()
            ][:limit]
            nodes = tuple(entry.node() for entry in shown)
            return GraphView(nodes=nodes, edges=tuple(self._edges(shown)))

    def _edges(self, entries: Sequence[Entry]) -> Iterable[Edge]:
        names = {key: entry.names[entry.key] for entry in entries for key in entry.names}
        weights: Counter[tuple[str, str, str]] = Counter()
        for fact in self._facts.about(names.keys(), self._clock()):
            source, target = (names.get(entity_key(end)) for end in (fact.subject, fact.value))
            if source and target and source != target:
                weights[source, target, fact.relation] += len(fact.sources)
        related = {frozenset(edge[:2]) for edge in weights}
        for one, other in combinations(sorted(entries, key=lambda entry: entry.key), 2):
            pair = names[one.key], names[other.key]
            if frozenset(pair) not in related and (together := len(one.seqs & other.seqs)):
                weights[*pair, CO_MENTIONED] = together
        most = len(entries) * MOST_NEIGHBOURS
        for (source, target, relation), weight in weights.most_common(most):
            yield Edge(source=source, target=target, relation=relation, weight=weight)

    def _spread(self, starts: dict[str, float], until: float) -> dict[str, float]:
        """Each entity within two hops, with the strength of the best path to it."""
        named = dict(list(starts.items())[:MOST_STARTS])
        for key, strength in list(named.items()):
            for alias in self._names.aliases([key], until):
                named.setdefault(alias, strength * ALIAS_STRENGTH)
        links: dict[str, dict[str, float]] = {}
        first_hop: dict[str, float] = {}
        for key in list(named)[:MOST_STARTS]:
            related = self._related(key, until)
            links[key] = self._co_mentioned(key, until) | related
            first_hop |= related
        for key in [key for key in first_hop if key not in named][:MOST_NEIGHBOURS]:
            links[key] = {k: s * first_hop[key] ** 2 for k, s in self._related(key, until).items()}
        return _strongest(named, links)

    def _related(self, key: str, until: float) -> dict[str, float]:
        others = self._facts.linked(key, until, MENTIONS_READ)
        strength = self._settings.relation_strength * self._damping(len(others))
        return dict.fromkeys(others[:MOST_NEIGHBOURS], strength)

    def _co_mentioned(self, key: str, until: float) -> dict[str, float]:
        others = self._names.mentioned_with(key, until, MENTIONS_READ // 2)
        strength = self._settings.co_mention_strength * self._damping(len(others))
        return {other: strength for other, _ in others.most_common(MOST_NEIGHBOURS)}

    def _damping(self, fan_out: int) -> float:
        return 1 / (1 + (max(0, fan_out - 1) / (self._settings.hub_size - 1)) ** 2)


def _strongest(starts: dict[str, float], links: dict[str, dict[str, float]]) -> dict[str, float]:
    """Strongest first. Strengths multiply along a path, and none is over 1."""
    reached, waiting = dict[str, float](), dict(starts)
    while waiting and len(reached) < MOST_ENTITIES:
        key = max(waiting, key=waiting.__getitem__)
        reached[key] = waiting.pop(key)
        for other, link in links.get(key, {}).items():
            strength = reached[key] * link
            if other not in reached and strength >= max(FAINTEST, waiting.get(other, 0)):
                waiting[other] = strength
    return reached
