"""A vector for the text of each change, so that facts can be found by meaning."""

import numpy as np

from nca.memory_store.search.encoder import Vectors, unit
from nca.memory_store.search.matrix import quantised
from nca.memory_store.search.search import Search

# Background work encodes them. A search makes up for only so many, since a turn may be waiting.
WHILE_SEARCHING = 16
AT_ONCE = 256
ENCODED_CHARACTERS = 400


class FactVectors:
    def __init__(self, search: Search) -> None:
        self._db = search.file.db
        self._index = search.index

    def catch_up(self, limit: int = AT_ONCE) -> int:
        """Encodes the newest that lack a vector, and says how many."""
        rows = self._db.read(
            f"""SELECT key, substr(body ->> 'text', 1, {ENCODED_CHARACTERS}) FROM changes
                WHERE op IN ('state', 'end') AND NOT EXISTS (
                    SELECT 1 FROM change_vectors WHERE change = key AND encoder = ?)
                ORDER BY key DESC LIMIT ?""",
            (self._index.space, limit),
        )
        if rows:
            vectors = quantised(self._index.embed([text or "-" for _, text in rows]))
            with self._db.write() as sql:
                sql.executemany(
                    "REPLACE INTO change_vectors SELECT key, ?, ? FROM changes WHERE key = ?",
                    [
                        (self._index.space, vector.tobytes(), key)
                        for (key, _), vector in zip(rows, vectors, strict=True)
                    ],
                )
        return len(rows)

    def encode_all(self) -> None:
        while self.catch_up():
            pass

    def nearness(self, queries: Vectors) -> dict[str, float]:
        """By the id of each change, its cosine with the nearest of the queries."""
        self.catch_up(WHILE_SEARCHING)
        rows = self._db.read(
            "SELECT id, vector FROM change_vectors JOIN changes ON key = change WHERE encoder = ?",
            (self._index.space,),
        )
        if not rows:
            return {}
        codes = np.frombuffer(b"".join(vector for _, vector in rows), np.int8)
        cosines = unit(codes.reshape(len(rows), -1).astype(np.float32)) @ np.atleast_2d(queries).T
        return dict(zip((id for id, _ in rows), cosines.max(axis=1).tolist(), strict=True))
