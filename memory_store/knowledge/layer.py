"""The knowledge layer over one memory file."""

import json
from dataclasses import dataclass, field
from typing import Self

from nca.memory_store.knowledge.disclosures import Disclosures
from nca.memory_store.knowledge.episodes import Episodes, Segmenter
from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.knowledge.facts.vectors import FactVectors
from nca.memory_store.knowledge.format_6 import upgrade_format_6
from nca.memory_store.knowledge.graph.causes import Causes
from nca.memory_store.knowledge.graph.graph import Graph
from nca.memory_store.knowledge.graph.names import Names
from nca.memory_store.knowledge.insights import Insights
from nca.memory_store.knowledge.intake import Intake
from nca.memory_store.knowledge.notes import Notes
from nca.memory_store.knowledge.phrase_search import PhraseSearch
from nca.memory_store.knowledge.stretches import Stretches
from nca.memory_store.metadata import Where
from nca.memory_store.search.recall import Recall
from nca.memory_store.search.search import Search
from nca.memory_store.storage.file import MemoryFile

# Each keeps its list of messages and its facts, so that the next call with its filter is quick.
VIEWS_KEPT = 16


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What has been derived from one user's messages, and the way in for new ones."""

    # These show only what rests on the messages that the file's filter lets through.
    file: MemoryFile
    search: Search
    facts: Facts
    stretches: Stretches
    insights: Insights
    disclosures: Disclosures
    recall: Recall
    # These are the whole memory's, under any filter.
    intake: Intake
    names: Names
    graph: Graph
    episodes: Episodes
    notes: Notes
    _views: dict[str, "Knowledge"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def open(cls, search: Search) -> Self:
        """Finishes any upgrade of the facts that a migration left to do."""
        file = search.file
        facts = Facts(search, FactVectors(search))
        names, phrases = Names(file), PhraseSearch(search)
        stretches, disclosures = Stretches(file, names), Disclosures(search)
        causes, episodes = Causes(file, phrases), Episodes(file, phrases)
        graph, notes = Graph(file, names, facts, causes), Notes(file, facts)
        upgrade_format_6(file, facts, names, stretches, notes, causes)
        return cls(
            file=file,
            search=search,
            facts=facts,
            stretches=stretches,
            insights=Insights(file),
            disclosures=disclosures,
            recall=Recall(search, graph, facts, episodes),
            intake=Intake(search, facts, names, stretches, causes, Segmenter(search), disclosures),
            names=names,
            graph=graph,
            episodes=episodes,
            notes=notes,
        )

    def within(self, where: Where) -> "Knowledge":
        """To read from: the memory less all that rests on a message outside the filter."""
        if not where:
            return self
        key = json.dumps(where, sort_keys=True)
        with self.file.db.lock:
            view = self._views.pop(key, None) or self._over(self.search.within(where))
            self._views[key] = view
            if len(self._views) > VIEWS_KEPT:
                del self._views[next(iter(self._views))]
        return view

    def _over(self, search: Search) -> "Knowledge":
        file, facts = search.file, Facts(search, self.facts.vectors)
        return Knowledge(
            file=file,
            search=search,
            facts=facts,
            stretches=Stretches(file, self.names),
            insights=Insights(file),
            disclosures=Disclosures(search),
            recall=Recall(search, self.graph, facts, self.episodes),
            intake=self.intake,
            names=self.names,
            graph=self.graph,
            episodes=self.episodes,
            notes=self.notes,
        )
