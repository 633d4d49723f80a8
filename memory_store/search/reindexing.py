"""Gives the messages of an earlier format their UTC offsets, and indexes their text again."""

from nca.memory_store.search.index import SearchIndex
from nca.memory_store.storage.file import MemoryFile

AT_ONCE = 500
_UP_TO = "reindex_up_to"


def reindex(file: MemoryFile, index: SearchIndex) -> None:
    """Call on opening, before anything is cached. Interrupted, it resumes next time."""
    while file.db.get_meta(_UP_TO):
        with file.db.write():
            seqs = file.log.fill_offsets(file.db.get_meta(_UP_TO), AT_ONCE)
            index.replace_text(file.log.by_seq(seqs))
            file.db.set_meta(_UP_TO, min(seqs, default=1) - 1)
