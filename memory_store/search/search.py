"""The search layer over one memory file."""

from dataclasses import dataclass, replace
from typing import Self

from nca.memory_store.metadata import Where
from nca.memory_store.search.attention import Attention
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.search.events import EventTimes
from nca.memory_store.search.index import SearchIndex
from nca.memory_store.search.vectors import MessageVectors
from nca.memory_store.storage.file import MemoryFile


@dataclass(frozen=True, eq=False)
class Search:
    file: MemoryFile
    encoder: Encoder
    vectors: MessageVectors
    events: EventTimes
    index: SearchIndex
    attention: Attention

    @classmethod
    def open(cls, file: MemoryFile, encoder: Encoder) -> Self:
        """Finishes any reindexing that a migration left to do."""
        vectors, events = MessageVectors(file, encoder), EventTimes(file.db)
        index = SearchIndex(file, vectors, events)
        index.finish_upgrade()
        return cls(file, encoder, vectors, events, index, Attention(file.db, file.settings))

    def within(self, where: Where) -> Self:
        """The same index, over a file that shows only the messages that match the filter."""
        return replace(self, file=self.file.within(where))
