"""The parts of one user's memory, wired together. For NCA's own use: not a stable interface."""

import copy
import json
import logging
import sys
from pathlib import Path

import structlog

from nca.memory_store.clock import Clock
from nca.memory_store.intake import Intake
from nca.memory_store.knowledge.annotation import Reader
from nca.memory_store.knowledge.context.disclosures import Disclosures
from nca.memory_store.knowledge.context.openings import Opening
from nca.memory_store.knowledge.episodes import Episodes
from nca.memory_store.knowledge.facts.scoped import ScopedFacts
from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.knowledge.graph.causes import Causes
from nca.memory_store.knowledge.graph.finder import Finder
from nca.memory_store.knowledge.graph.graph import Graph
from nca.memory_store.knowledge.graph.names import Names
from nca.memory_store.knowledge.segmenter import Segmenter
from nca.memory_store.knowledge.stretches import Stretches
from nca.memory_store.knowledge.upgrade import upgrade_format_6
from nca.memory_store.metadata import Where
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.search.recall import Recall
from nca.memory_store.search.search import Search
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.file import MemoryFile

# Left alone, structlog prints every level to stdout, which belongs to the program that uses us.
if not structlog.is_configured():
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )


# Each keeps its list of messages and its facts, so that the next call with its filter is quick.
SCOPES_KEPT = 16


class Parts:
    def __init__(
        self, path: Path, settings: MemorySettings, encoder: Encoder, clock: Clock
    ) -> None:
        self.settings = settings
        self.encoder = encoder
        self.clock = clock
        self.file = file = MemoryFile.open(path, settings, clock)
        self.search = Search.open(file, encoder)
        self.db = db = file.db
        self.scope, self.log, self.work = file.scope, file.log, file.pending
        self.attention, self.index = self.search.attention, self.search.index
        names, finder = Names(db), Finder(self.index)
        causes = Causes(db, self.log, finder)
        self.facts = Facts(db, self.index, settings)
        self.stretches = Stretches(db, self.log, self.work, names)
        self.graph = Graph(db, names, self.facts, causes, settings, clock)
        self.episodes = Episodes(db, finder)
        segmenter = Segmenter(db, self.index.vectors, settings)
        self.reader = Reader(
            self.log, names, self.facts, self.stretches, causes, segmenter, encoder, settings
        )
        self.recall = Recall(
            self.log, self.index, self.attention, self.graph, self.facts, self.episodes, settings
        )
        self.disclosures = Disclosures(db, self.log, self.index, encoder.name, self.scope)
        self.intake = Intake(
            db,
            self.log,
            self.work,
            self.attention,
            self.index,
            self.reader,
            self.disclosures,
            self.stretches,
            settings,
            clock,
        )
        self.held_openings: dict[object, Opening] = {}
        self._narrowed: dict[str, Parts] = {}
        upgrade_format_6(self, names)

    def within(self, where: Where) -> "Parts":
        """To read from: the memory less all that rests on a message outside the filter."""
        if not where:
            return self
        key = json.dumps(where, sort_keys=True)
        with self.db.lock:
            parts = self._narrowed.pop(key) if key in self._narrowed else self._narrow(where)
            self._narrowed[key] = parts
            if len(self._narrowed) > SCOPES_KEPT:
                del self._narrowed[next(iter(self._narrowed))]
        return parts

    def _narrow(self, where: Where) -> "Parts":
        parts, db, settings = copy.copy(self), self.db, self.settings
        parts.held_openings, parts._narrowed = {}, {}
        parts.search = self.search.within(where)
        parts.file = parts.search.file
        parts.scope = scope = parts.file.scope
        parts.log = parts.file.log
        parts.facts = ScopedFacts(db, self.index, settings, self.facts, scope)
        parts.stretches = Stretches(db, parts.log, self.work, Names(db))
        parts.disclosures = Disclosures(db, self.log, self.index, self.encoder.name, scope)
        parts.recall = Recall(
            parts.log, self.index, self.attention, self.graph, parts.facts, self.episodes, settings
        )
        return parts
