"""The messages that a filter lets through, as SQL and as an array for ranking."""

import json
from collections.abc import Iterable

import numpy as np
import orjson
from numpy.typing import NDArray

from nca.memory_store.metadata import Metadata, Where, spelling
from nca.memory_store.storage.database import EACH, Database, each

# Up to so many messages, a query is given their list. Past it, it tests each row that it meets.
FEW = 500
# A key with more values than this labels messages, as a request's id does, and divides nothing.
MOST_DIVISIONS = 24


class Scope:
    """With an empty `where`, the whole memory."""

    def __init__(self, db: Database, where: Where | None = None) -> None:
        self.where = where or {}
        self._db = db
        self._tests = [
            f"name = {_literal(spelling(key))} "
            f"AND value IN ({', '.join(_literal(spelling(value)) for value in values)})"
            for key, values in self.where.items()
        ]
        self._seqs = np.zeros(0, np.int64)
        self._inside = np.zeros(0, np.bool_)

    def holds(self, seq: str = "seq") -> str:
        """A condition on the column that names a message."""
        if not self.where:
            return "1"
        if len(seqs := self._current()[0]) <= FEW:
            return f"{seq} IN ({', '.join(map(str, seqs.tolist()))})"
        return " AND ".join(
            f"EXISTS (SELECT 1 FROM tags WHERE {test} AND tagged = {seq})" for test in self._tests
        )

    def holds_all(self, sources: str) -> str:
        """A condition that a derived row rests on nothing outside. `sources` follows `FROM`."""
        if not self.where:
            return "1"
        return f"NOT EXISTS (SELECT 1 FROM {sources} AND NOT ({self.holds()}))"

    def mask(self, seqs: NDArray[np.int64]) -> NDArray[np.bool_]:
        """For messages that are already stored."""
        return self._current()[1][seqs] if self.where else np.ones(len(seqs), np.bool_)

    def among(self, ids: Iterable[str]) -> set[str]:
        find = f"SELECT id FROM message_headers WHERE id IN {EACH} AND {self.holds('+seq')}"
        return {id for (id,) in self._db.read(find, (each(ids),))}

    def _current(self) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Metadata never changes and no `seq` is used twice, so only new messages are looked at."""
        with self._db.snapshot():
            newest = self._db.value("SELECT coalesce(max(seq), 0) FROM message_headers")
            if newest >= (known := len(self._inside)):
                find = " INTERSECT ".join(
                    f"SELECT tagged FROM tags WHERE {test} AND tagged >= ?1" for test in self._tests
                )
                found = self._db.value(f"SELECT json_group_array(tagged) FROM ({find})", (known,))
                self._seqs = np.append(self._seqs, new := np.array(orjson.loads(found), np.int64))
                self._inside = np.pad(self._inside, (0, newest + 1 - known))
                self._inside[new] = True
            return self._seqs, self._inside


def add_tags(db: Database, seq: int, metadata: Metadata) -> None:
    with db.write() as sql:
        sql.executemany(
            "INSERT INTO tags VALUES (?, ?, ?)",
            [(spelling(key), spelling(value), seq) for key, value in metadata.items()],
        )


def divisions(db: Database, metadata: Iterable[str | None]) -> dict[str | None, str]:
    """For each stored metadata, the filter of its own part of the memory, as JSON.

    A model reads one part at a time, and is shown only what that filter lets through.
    """
    parsed = {stored: json.loads(stored or "{}") for stored in set(metadata)}
    keys = {key for one in parsed.values() for key in one}
    dividing = {key for key in keys if _has_few_values(db, key)}
    return {
        stored: json.dumps({key: [one[key]] for key in sorted(dividing.intersection(one))})
        for stored, one in parsed.items()
    }


def _has_few_values(db: Database, key: str) -> bool:
    find = "SELECT count(*) FROM (SELECT DISTINCT value FROM tags WHERE name = ? LIMIT ?)"
    return bool(db.value(find, (spelling(key), MOST_DIVISIONS + 1)) <= MOST_DIVISIONS)


def _literal(written: str) -> str:
    """Of JSON, which has no NUL. Conditions go into queries that number their own parameters."""
    return "'" + written.replace("'", "''") + "'"
