"""The search layer over one memory file."""

from dataclasses import dataclass, replace
from typing import Self

from nca.memory_store.metadata import Where
from nca.memory_store.search.attention import Attention
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.search.index import SearchIndex
from nca.memory_store.search.reindexing import reindex
from nca.memory_store.storage.file import MemoryFile


@dataclass(frozen=True, eq=False)
class Search:
    file: MemoryFile
    encoder: Encoder
    index: SearchIndex
    attention: Attention

    @classmethod
    def open(cls, file: MemoryFile, encoder: Encoder) -> Self:
        """Finishes any reindexing that a migration left to do."""
        index = SearchIndex(file.db, file.log, file.pending, encoder, file.settings)
        reindex(file, index)
        return cls(file, encoder, index, Attention(file.db, file.settings))

    def within(self, where: Where) -> Self:
        """The same index, over a file that shows only the messages that match the filter."""
        return replace(self, file=self.file.within(where))
