"""Keeps the index in the file a second time, in large pieces that load quickly.

Each covers a range of entries. Triggers drop one when anything in it changes, and whatever no
segment covers is read from its rows.
"""

import sqlite3
from collections.abc import Callable, Iterator

from nca.memory_store.search.segment import Segment
from nca.memory_store.storage.database import Database

# Larger ones load faster, and take longer to make again after a forget. Stored ones rest on it.
ENTRIES = 8192
# The newest is made again whenever so many entries have come after it.
STEP = 256

# From the first and last id of some entries to their segment, if any is left.
Build = Callable[[int, int], Segment | None]

_PACKED = "names, messages, places, encoded, signs, events, terms, edges, holders"


class StoredSegments:
    """`ids` is the range of the entries' ids. Segments of another vector `space` are not used."""

    def __init__(self, db: Database, space: str) -> None:
        self._db = db
        self._space = space

    def covering(self, ids: range, build: Build) -> Iterator[Segment]:
        """In order. Call inside a snapshot."""
        for first, through, last in self._ranges(ids):
            if through >= first:
                find = f"SELECT {_PACKED} FROM search_segments WHERE first = ?"
                row: sqlite3.Row = self._db.read(find, (first,))[0]
                yield Segment.unpacked(*row)
            if through < last and (rest := build(through + 1, last)):
                yield rest

    def pack(
        self, ids: range, build: Build, any_left: Callable[[int, int], bool], written: int
    ) -> None:
        """Stores those that lag behind: enough for so many new entries, and one more."""
        if len(ids) < STEP:
            return
        left = 2 + written // ENTRIES
        for first, through, last in self._ranges(ids):
            is_full = last == first + ENTRIES - 1
            lags = last - max(through, ids.start - 1) >= (1 if is_full else STEP)
            if left and lags and any_left(first, last):
                left -= self._store(first, last, build)

    def _store(self, first: int, last: int, build: Build) -> bool:
        with self._db.write() as sql:
            if segment := build(first, last):
                sql.execute(
                    f"""REPLACE INTO search_segments (first, through, encoder, {_PACKED})
                        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                    (first, last, self._space, *segment.packed()),
                )
        return segment is not None

    def _ranges(self, ids: range) -> Iterator[tuple[int, int, int]]:
        """Each one's first id, the last that is stored, and the last that there is."""
        find = "SELECT first, through FROM search_segments WHERE through > 0 AND encoder = ?"
        stored = {row["first"]: row["through"] for row in self._db.read(find, (self._space,))}
        for first in range(ids.start // ENTRIES * ENTRIES, ids.stop, ENTRIES):
            yield first, stored.get(first, first - 1), min(first + ENTRIES, ids.stop) - 1
