"""What salience rests on: each trace's experience, and the times it was retrieved."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import NamedTuple

from nca.memory_store.clock import from_seconds, in_zone
from nca.memory_store.records import Experience
from nca.memory_store.search.salience import Use, salience
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.tally import MOST_COUNTED, Tally, capped_count, tally

FLASHBULB_INTENSITY = 5


class Weighty(NamedTuple):
    """A message of the user's. `said_at` is in Unix seconds, and a pinned one weighs 1."""

    seq: int
    said_at: float
    conversation: str
    weight: float


class Attention:
    def __init__(self, db: Database, settings: MemorySettings) -> None:
        self._db = db
        self._settings = settings

    def record(self, seq: int, experience: Experience) -> None:
        with self._db.write() as sql:
            sql.execute(
                """INSERT OR REPLACE INTO experiences VALUES
                   (:seq, :emotion, :valence, :arousal, :intensity, :weight, :surprise,
                    :producer)""",
                {"seq": seq, **experience.model_dump()},
            )

    def experiences(self, seqs: Iterable[int]) -> dict[int, Experience]:
        """Only for messages that have been encoded."""
        rows = self._db.read(f"SELECT * FROM experiences WHERE seq IN {EACH}", (each(seqs),))
        return {
            row["seq"]: Experience(**{name: row[name] for name in Experience.model_fields})
            for row in rows
        }

    def drop_experience(self, seq: int) -> None:
        with self._db.write() as sql:
            sql.execute("DELETE FROM experiences WHERE seq = ?", (seq,))

    def weighty(
        self, above: float, *, before_seq: int, outside: Iterable[str], limit: int
    ) -> list[Weighty]:
        """The user's weighty or pinned messages, last stored first, outside some conversations."""
        rows = self._db.read(
            f"""SELECT seq, said_at, conversation, max(weight, pinned)
                FROM message_headers JOIN experiences USING (seq)
                WHERE seq < ? AND role = 'user' AND NOT superseded AND (weight > ? OR pinned)
                  AND conversation NOT IN {EACH}
                ORDER BY seq DESC LIMIT ?""",
            (before_seq, above, each(outside), limit),
        )
        return list(map(Weighty._make, rows))

    def experience_tally(self) -> Tally:
        return tally(self._db, "FROM experiences")

    def retrieval_tally(self) -> Tally:
        """Here `last` is the time of the latest retrieval."""
        newest = "SELECT max(at) FROM (SELECT at FROM retrievals ORDER BY seq DESC LIMIT ?)"
        last = self._db.value(newest, (MOST_COUNTED,))
        count = capped_count(self._db, "FROM retrievals")
        return Tally(count, None if last is None else from_seconds(last))

    def count_retrievals(self) -> int:
        return int(self._db.value("SELECT count(*) FROM retrievals"))

    def retrievals(self, seqs: Iterable[int]) -> dict[int, dict[date, datetime]]:
        """For each message that has been retrieved, the days and times, oldest first."""
        found: dict[int, dict[date, datetime]] = defaultdict(dict)
        find = f"SELECT seq, day, at FROM retrievals WHERE seq IN {EACH} ORDER BY day"
        for seq, day, at in self._db.read(find, (each(seqs),)):
            found[seq][date.fromisoformat(day)] = from_seconds(at)
        return dict(found)

    def restore_retrievals(self, seq: int, retrievals: Mapping[date, datetime]) -> None:
        zone = self._settings.zone
        with self._db.write() as sql:
            sql.executemany(
                "INSERT OR IGNORE INTO retrievals VALUES (?, ?, ?)",
                [(seq, str(day), in_zone(at, zone).timestamp()) for day, at in retrievals.items()],
            )

    def reinforce(self, ids: Iterable[str], at: datetime) -> None:
        """Count a retrieval, once a day at most, so that salience cannot feed itself."""
        day = at.astimezone(self._settings.zone).date().isoformat()
        with self._db.write() as sql:
            sql.execute(
                f"""INSERT OR IGNORE INTO retrievals
                    SELECT seq, ?, ? FROM message_headers WHERE id IN {EACH}""",
                (day, at.timestamp(), each(ids)),
            )

    def uses(self, seqs: Iterable[int]) -> dict[int, Use]:
        wanted = (each(seqs),)
        retrievals = defaultdict(list)
        for row in self._db.read(
            f"SELECT * FROM retrievals WHERE seq IN {EACH} ORDER BY at", wanted
        ):
            retrievals[row["seq"]].append(from_seconds(row["at"]))
        rows = self._db.read(
            f"""SELECT seq, said_at, pinned, weight, intensity
                FROM message_headers LEFT JOIN experiences USING (seq) WHERE seq IN {EACH}""",
            wanted,
        )
        return {
            row["seq"]: Use(
                said_at=from_seconds(row["said_at"]),
                weight=row["weight"] or Experience().weight,
                retrievals=tuple(retrievals[row["seq"]]),
                flashbulb=bool(row["pinned"]) or row["intensity"] == FLASHBULB_INTENSITY,
            )
            for row in rows
        }

    def saliences(self, seqs: Iterable[int], now: datetime) -> dict[int, float]:
        ntas = self._settings.ntas
        return {seq: salience(use, now, ntas) for seq, use in self.uses(seqs).items()}
