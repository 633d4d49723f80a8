"""One user's open memory file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nca.memory_store.clock import Clock
from nca.memory_store.metadata import Where
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.log import Log
from nca.memory_store.storage.pending import PendingWork
from nca.memory_store.storage.scope import Scope
from nca.memory_store.storage.titles import Titles
from nca.memory_store.storage.tombstones import Tombstones
from nca.memory_store.storage.turns import TurnTable
from nca.memory_store.storage.wiping import finish_interrupted_wipe


@dataclass(frozen=True, eq=False)
class MemoryFile:
    db: Database
    log: Log
    pending: PendingWork
    turns: TurnTable
    titles: Titles
    tombstones: Tombstones
    scope: Scope
    clock: Clock
    settings: MemorySettings

    @classmethod
    def open(cls, path: Path, settings: MemorySettings, clock: Clock) -> Self:
        """Creates or migrates the file as needed."""
        db = Database(path)
        finish_interrupted_wipe(db)
        scope = Scope(db)
        log = Log(db, clock, settings, scope)
        return cls(
            db=db,
            log=log,
            pending=PendingWork(db),
            turns=TurnTable(db, log),
            titles=Titles(db, log),
            tombstones=Tombstones(db, settings.zone),
            scope=scope,
            clock=clock,
            settings=settings,
        )

    def within(self, where: Where) -> Self:
        """The same file, whose log shows only the messages that match the filter."""
        scope = Scope(self.db, where)
        log = Log(self.db, self.clock, self.settings, scope)
        return replace(self, scope=scope, log=log, turns=TurnTable(self.db, log))
