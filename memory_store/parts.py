"""The parts of one user's memory, wired together. For NCA's own use: not a stable interface."""

import copy
import json
import logging
import sys
from pathlib import Path

import structlog

from nca.memory_store.clock import Clock
from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.knowledge.context.builder import ContextBuilder
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.index import PortraitIndex
from nca.memory_store.metadata import Where
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.search.search import Search
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.workspace.workspace import Workspace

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
        file = MemoryFile.open(path, settings, clock)
        self._show(Knowledge.open(Search.open(file, encoder)))
        self.workspace = Workspace(self.search)
        self.forgetting = Forgetting(self.knowledge, self.workspace)
        self.contexts = ContextBuilder(self.knowledge)
        self.portrait_index = PortraitIndex(self.knowledge)

    def _show(self, knowledge: Knowledge) -> None:
        self.knowledge, self.search, self.file = knowledge, knowledge.search, knowledge.file
        self.db, self.scope, self.log = self.file.db, self.file.scope, self.file.log
        self.work = self.file.pending
        self.attention, self.index = self.search.attention, self.search.index
        self.facts, self.stretches = knowledge.facts, knowledge.stretches
        self.graph, self.episodes = knowledge.graph, knowledge.episodes
        self.recall, self.intake = knowledge.recall, knowledge.intake
        self.disclosures = knowledge.disclosures
        self._narrowed: dict[str, Parts] = {}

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
        parts = copy.copy(self)
        parts._show(self.knowledge.within(where))
        return parts
