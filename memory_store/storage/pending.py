"""Work that is still to be done on messages. A crash or a dead model only delays it."""

import time
from collections.abc import Iterable
from typing import Literal, NamedTuple

from nca.memory_store.records import Role
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.tally import MOST_COUNTED, Tally, tally

WorkKind = Literal["encode", "read", "stage", "flush"]

RETRY_SECONDS = 5
LONGEST_RETRY_SECONDS = 6 * 3600


class Waiting(NamedTuple):
    """A message with work pending. Times are Unix seconds, and `metadata` is as stored."""

    seq: int
    conversation: str
    role: Role
    progress: int
    characters: int
    failures: int
    said_at: float
    recorded_at: float
    metadata: str | None


class PendingWork:
    """Leases run on the machine's time, not the memory's clock, which an evaluation may stop."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, kind: WorkKind, seqs: Iterable[int], *, leased_for: float = 0) -> None:
        with self._db.write() as sql:
            sql.executemany(
                "INSERT OR REPLACE INTO work (kind, seq, leased_until) VALUES (?, ?, ?)",
                [(kind, seq, time.time() + leased_for if leased_for else 0) for seq in seqs],
            )

    def available(self, kind: WorkKind, limit: int) -> list[int]:
        """Newest first, since the present conversation gains most."""
        rows = self._db.read(
            "SELECT seq FROM work WHERE kind = ? AND leased_until <= ? ORDER BY seq DESC LIMIT ?",
            (kind, time.time(), limit),
        )
        return [row["seq"] for row in rows]

    def lease(self, kind: WorkKind, limit: int, seconds: float) -> list[int]:
        if not self.available(kind, 1):
            return []
        with self._db.write():
            seqs = self.available(kind, limit)
            self._update(kind, seqs, "leased_until = ?", time.time() + seconds)
        return seqs

    def finish(self, kind: WorkKind, seqs: Iterable[int]) -> None:
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM work WHERE kind = ? AND seq IN {EACH}", (kind, each(seqs)))

    def cancel(self, seqs: Iterable[int]) -> None:
        """Work of every kind."""
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM work WHERE seq IN {EACH}", (each(seqs),))

    def seqs(self, kind: WorkKind, limit: int = -1) -> list[int]:
        """Leased or not, oldest first."""
        find = "SELECT seq FROM work WHERE kind = ? ORDER BY seq LIMIT ?"
        return [seq for (seq,) in self._db.read(find, (kind, limit))]

    def waiting(
        self, kind: WorkKind, *, newest_first: bool, with_leased: bool, tries: int, limit: int = -1
    ) -> list[Waiting]:
        """In the order said, except that those which have failed `tries` times come last."""
        order = "DESC" if newest_first else "ASC"
        rows = self._db.read(
            f"""SELECT {", ".join(Waiting._fields)} FROM work JOIN message_headers USING (seq)
                WHERE kind = ? AND NOT superseded AND (? OR leased_until <= ?)
                ORDER BY failures >= ?, said_at {order}, seq {order} LIMIT ?""",
            (kind, with_leased, time.time(), tries, limit),
        )
        return list(map(Waiting._make, rows))

    def progress(self, kind: WorkKind, seqs: Iterable[int]) -> dict[int, int]:
        """For those that are pending, how many characters are done."""
        rows = self._db.read(
            f"SELECT seq, progress FROM work WHERE kind = ? AND seq IN {EACH}", (kind, each(seqs))
        )
        return {row["seq"]: row["progress"] for row in rows}

    def advance(self, kind: WorkKind, seq: int, progress: int) -> None:
        """Still pending, from so many characters into the message."""
        self.add(kind, [seq])
        self._update(kind, [seq], "progress = ?", progress)

    def release(self, kind: WorkKind, seqs: Iterable[int]) -> None:
        """Hand back work that was interrupted."""
        self._update(kind, seqs, "leased_until = 0")

    def fail(self, kind: WorkKind, seqs: Iterable[int]) -> None:
        """The first failure is retried at once, and later ones after ever longer waits."""
        self._update(
            kind,
            seqs,
            """leased_until = ? + min(?, ? * ((1 << min(failures, 20)) - 1)),
               failures = failures + 1""",
            time.time(),
            LONGEST_RETRY_SECONDS,
            RETRY_SECONDS,
        )

    def count(self, kind: WorkKind, after_seq: int = 0) -> int:
        find = "SELECT count(*) FROM work WHERE kind = ? AND seq > ?"
        return int(self._db.value(find, (kind, after_seq)))

    def tally(self, kind: WorkKind) -> Tally:
        return tally(self._db, "FROM work WHERE kind = ?", kind)

    def has_failed(self, kind: WorkKind) -> bool:
        find = "SELECT max(failures) FROM (SELECT failures FROM work WHERE kind = ? LIMIT ?)"
        return bool(self._db.value(find, (kind, MOST_COUNTED)))

    def _update(self, kind: WorkKind, seqs: Iterable[int], change: str, *values: float) -> None:
        with self._db.write() as sql:
            sql.execute(
                f"UPDATE work SET {change} WHERE kind = ? AND seq IN {EACH}",
                (*values, kind, each(seqs)),
            )
