"""A vector for the text of each change, so that facts can be found by meaning."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.matrix import quantised
from nca.memory_store.search.search import Search
from nca.memory_store.storage.database import Database

# Background work encodes them. A search makes up for only so many, since a turn may be waiting.
WHILE_SEARCHING = 16
AT_ONCE = 256
ENCODED_CHARACTERS = 400


class _Stored(NamedTuple):
    stamp: int | None
    ids: list[str]
    codes: NDArray[np.int8]
    lengths: Vectors


def facts_stamp(db: Database) -> int | None:
    """Triggers make it new after any change to the facts."""
    stamp: int | None = db.get_meta("facts_stamp")
    return stamp


class FactVectors:
    def __init__(self, search: Search) -> None:
        self._db = search.file.db
        self._message_vectors = search.vectors
        self._width = search.encoder.width
        self._complete: _Stored | None = None

    def catch_up(self, limit: int = AT_ONCE) -> int:
        """Encodes the newest that lack a vector, and says how many."""
        rows = self._db.read(
            f"""SELECT key, id, substr(text, 1, {ENCODED_CHARACTERS}) FROM change_texts
                WHERE NOT EXISTS (
                    SELECT 1 FROM change_vectors WHERE change = key AND encoder = ?)
                ORDER BY key DESC LIMIT ?""",
            (self._message_vectors.space, limit),
        )
        if rows:
            vectors = quantised(self._message_vectors.embed([text or "-" for *_, text in rows]))
            with self._db.write(durable=False) as sql:
                sql.executemany(
                    """REPLACE INTO change_vectors
                       SELECT key, ?, ? FROM change_texts WHERE key = ? AND id = ?""",
                    [
                        (self._message_vectors.space, vector.tobytes(), key, id)
                        for (key, id, _), vector in zip(rows, vectors, strict=True)
                    ],
                )
        return len(rows)

    def encode_all(self) -> None:
        while self.catch_up():
            pass

    def nearness(self, queries: Vectors, least: float = -np.inf) -> dict[str, float]:
        """By the id of each change, its cosine with the nearest of the queries."""
        _, ids, codes, lengths = self._stored()
        if not ids:
            return {}
        cosines = (codes.astype(np.float32) @ np.atleast_2d(queries).T).max(axis=1) / lengths
        near = np.flatnonzero(cosines >= least)
        return dict(zip(map(ids.__getitem__, near.tolist()), cosines[near].tolist(), strict=True))

    def _stored(self) -> _Stored:
        """Kept from call to call once every change has its vector."""
        stamp, kept = facts_stamp(self._db), self._complete
        if kept and kept.stamp == stamp:
            return kept
        is_complete = self.catch_up(WHILE_SEARCHING) < WHILE_SEARCHING
        rows = self._db.read(
            """SELECT id, vector FROM change_vectors JOIN change_texts ON key = change
               WHERE encoder = ?""",
            (self._message_vectors.space,),
        )
        codes = np.frombuffer(b"".join(vector for _, vector in rows), np.int8)
        codes = codes.reshape(len(rows), self._width)
        lengths = np.sqrt(np.einsum("ij,ij->i", codes, codes, dtype=np.float32)).clip(min=1)
        stored = _Stored(stamp, [id for id, _ in rows], codes, lengths)
        self._complete = stored if is_complete else None
        return stored
