"""The parts of one user's memory, wired together. For NCA's own use: not a stable interface."""

import logging
import sys
from pathlib import Path

import structlog

from nca.memory_store.attention import Attention
from nca.memory_store.clock import Clock
from nca.memory_store.database import Database
from nca.memory_store.intake import Intake
from nca.memory_store.knowledge.context.disclosures import Disclosures
from nca.memory_store.knowledge.facts import Facts
from nca.memory_store.knowledge.stretches import Stretches
from nca.memory_store.knowledge.upgrade import upgrade_format_6
from nca.memory_store.log import Log
from nca.memory_store.reindexing import reindex
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.search.index import SearchIndex
from nca.memory_store.search.recall import Recall
from nca.memory_store.settings import MemorySettings
from nca.memory_store.understanding.causes import Causes
from nca.memory_store.understanding.episodes import Episodes
from nca.memory_store.understanding.finder import Finder
from nca.memory_store.understanding.graph import Graph
from nca.memory_store.understanding.names import Names
from nca.memory_store.understanding.reader import Reader
from nca.memory_store.understanding.segmenter import Segmenter
from nca.memory_store.work import Work

# Left alone, structlog prints every level to stdout, which belongs to the program that uses us.
if not structlog.is_configured():
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING),
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )


class Parts:
    def __init__(
        self, path: Path, settings: MemorySettings, encoder: Encoder, clock: Clock
    ) -> None:
        self.settings = settings
        self.encoder = encoder
        self.clock = clock
        self.db = db = Database(path)
        self.log = Log(db, clock, settings)
        self.work = Work(db)
        self.attention = Attention(db, settings)
        self.index = SearchIndex(db, self.log, self.work, encoder, settings)
        reindex(db, self.log, self.index, settings.zone)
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
        self.disclosures = Disclosures(db, self.log, self.index, encoder.name)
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
        upgrade_format_6(self, names)
