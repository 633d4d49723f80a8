"""When the events that messages tell of took place, or will: "last Friday", resolved."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from nca.memory_store.clock import from_seconds, wall_seconds
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.scope import Scope
from nca.memory_store.text.dates import TimeSpan, time_references


class Event(NamedTuple):
    """A time that the user named. `start` has the UTC offset of its message."""

    seq: int
    phrase: str
    start: datetime


class EventTimes:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, messages: Sequence[LoggedMessage]) -> None:
        with self._db.write() as sql:
            sql.executemany(
                "INSERT INTO event_times VALUES (?, ?, ?, ?, ?)",
                [
                    (m.seq, number, span.phrase, span.start.timestamp(), span.end.timestamp())
                    for m in messages
                    for number, span in enumerate(time_references(m.text, m.at))
                ],
            )

    def remove(self, seqs: Iterable[int]) -> None:
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM event_times WHERE seq IN {EACH}", (each(seqs),))

    def rows(self, seqs: Iterable[int]) -> list[sqlite3.Row]:
        """As they are stored, for a corpus to load."""
        find = f"SELECT seq, starts_at, ends_at FROM event_times WHERE seq IN {EACH}"
        return self._db.read(find, (each(seqs),))

    def of(self, seqs: Iterable[int]) -> dict[int, list[TimeSpan]]:
        """Only for messages that name a time."""
        spans = defaultdict(list)
        for row in self._db.read(
            f"""SELECT event_times.*, utc_offset FROM event_times JOIN message_headers USING (seq)
                WHERE seq IN {EACH} ORDER BY seq, number""",
            (each(seqs),),
        ):
            start, end = (from_seconds(row[c], row["utc_offset"]) for c in ("starts_at", "ends_at"))
            spans[row["seq"]].append(TimeSpan(phrase=row["phrase"], start=start, end=end))
        return dict(spans)

    def within(self, period: TimeSpan) -> set[int]:
        """The messages that name a time within it, by the clock where each was said."""
        rows = self._db.read(
            """SELECT seq FROM event_times JOIN message_headers USING (seq)
               WHERE starts_at + utc_offset >= ? AND ends_at + utc_offset <= ?""",
            (wall_seconds(period.start), wall_seconds(period.end)),
        )
        return {seq for (seq,) in rows}

    def starting(
        self,
        since: datetime,
        until: datetime,
        *,
        known_at: datetime,
        longest: timedelta,
        told_after: timedelta | None,
        scope: Scope,
        limit: int,
    ) -> list[Event]:
        """Soonest first: those told of beforehand, or else over `told_after` since they began."""
        told = "said_at < starts_at"
        if told_after is not None:
            told = f"said_at > starts_at + {told_after.total_seconds()}"
        rows = self._db.read(
            f"""SELECT seq, phrase, starts_at, utc_offset
                FROM event_times JOIN message_headers USING (seq)
                WHERE starts_at BETWEEN ? AND ? AND ends_at - starts_at <= ? AND {told}
                  AND said_at <= ? AND role = 'user' AND NOT superseded AND {scope.holds("+seq")}
                ORDER BY starts_at, seq DESC LIMIT ?""",
            (
                *(since.timestamp(), until.timestamp(), longest.total_seconds()),
                *(known_at.timestamp(), limit),
            ),
        )
        return [Event(seq, phrase, from_seconds(at, offset)) for seq, phrase, at, offset in rows]
