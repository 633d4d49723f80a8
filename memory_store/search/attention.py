"""What salience rests on: each trace's experience, and the times it was retrieved."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from nca.memory_store.clock import from_seconds
from nca.memory_store.records import Experience
from nca.memory_store.search.salience import Use, salience
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.database import EACH, Database, each

FLASHBULB_INTENSITY = 5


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

    def reinforce(self, ids: Iterable[str], at: datetime) -> None:
        """Count a retrieval, once a day at most, so that salience cannot feed itself."""
        day = at.astimezone(self._settings.zone).date().isoformat()
        with self._db.write() as sql:
            sql.execute(
                f"""INSERT OR IGNORE INTO retrievals
                    SELECT seq, ?, ? FROM messages WHERE id IN {EACH}""",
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
                FROM messages LEFT JOIN experiences USING (seq) WHERE seq IN {EACH}""",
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
        ntas, tiers = self._settings.ntas, self._settings.tiers
        return {seq: salience(use, now, ntas, tiers) for seq, use in self.uses(seqs).items()}
