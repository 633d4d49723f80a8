"""Keeping a corpus in step with a file that other processes write too."""

import sqlite3

from nca.memory_store.search.corpus import Corpus
from nca.memory_store.storage.database import EACH, Version, each

# What a page takes while it is read stays with the process afterwards.
PAGE_ROWS = 256


class Cache:
    """A corpus, and how far into the file it has read."""

    def __init__(self, width: int, space: str) -> None:
        self.corpus = Corpus(width)
        self._space = space
        self._version: Version | None = None
        self._last_entry = 0
        self._last_vector = 0

    def holds(self, sql: sqlite3.Connection, version: Version) -> bool:
        """Whether all that it has read is still there. Most invalidations are others' concern."""
        if self._version is None or version.epoch == self._version.epoch:
            return True
        (kept,) = sql.execute(
            """SELECT count(*) FROM search_entries JOIN message_headers USING (seq)
               WHERE search_entries.id <= ? AND NOT superseded""",
            (self._last_entry,),
        ).fetchone()
        return bool(kept == len(self.corpus))

    def follow(self, sql: sqlite3.Connection, version: Version) -> bool:
        if version == self._version:
            return False
        entries = sql.execute(
            """SELECT search_entries.*, conversation, position, role, speaker, said_at, utc_offset
               FROM search_entries JOIN message_headers USING (seq)
               WHERE search_entries.id > ? AND NOT superseded ORDER BY search_entries.id""",
            (self._last_entry,),
        )
        while page := entries.fetchmany(PAGE_ROWS):
            self.corpus.add_entries(page)
            events = f"SELECT seq, starts_at, ends_at FROM event_times WHERE seq IN {EACH}"
            self.corpus.add_events(sql.execute(events, (each(e["seq"] for e in page),)).fetchall())
            self._last_entry = page[-1]["id"]
        vectors = sql.execute(
            "SELECT * FROM search_vectors WHERE id > ? AND +encoder = ? ORDER BY id",
            (self._last_vector, self._space),
        )
        while page := vectors.fetchmany(PAGE_ROWS):
            self.corpus.add_vectors(page)
            self._last_vector = page[-1]["id"]
        self._version = version
        return True
