"""Placing each message in an episode, as it arrives."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.text.topics import announces_new_subject, order_asked_about

VectorsOf = Callable[[Sequence[int]], Mapping[int, Vectors]]

# Fewer telling words than this cannot set a subject: "and the other one?" is like nothing.
SUBSTANTIAL_WORDS = 2
RECENT_MESSAGES = 6
RECENT_EPISODES = 48
# "By the way" is believed unless the message is this much more like its episode than a shift.
ANNOUNCED_ALLOWANCE = 0.15
# With nothing to compare it with, a message is neither expected nor surprising.
OPENING_SURPRISE = 0.5


class Segmenter:
    def __init__(self, db: Database, vectors_of: VectorsOf, settings: MemorySettings) -> None:
        self._db = db
        self._vectors_of = vectors_of
        self._settings = settings.understanding
        # Nearly every comparison is with the last few messages, which need not be read back.
        self._recent: dict[int, Vectors] = {}

    def place(self, message: LoggedMessage, vector: Vectors, words: int) -> float:
        """Put a message in its episode, and return its surprise against what came before."""
        moment = message.at.timestamp()
        substantial = words >= SUBSTANTIAL_WORDS and not order_asked_about(message.text[:200])
        with self._db.write() as sql:
            placed = sql.execute(
                "SELECT * FROM episode_messages JOIN episodes ON id = episode WHERE seq = ?",
                (message.seq,),
            ).fetchone()
            episode = placed or self._open_at(message.conversation, moment)
            likeness = self._likeness(episode["id"], message, vector) if episode and words else None
            may_shift = substantial and not placed and episode and moment >= episode["ended_at"]
            if episode is None or (may_shift and self._shifts(message, likeness)):
                (episode,) = sql.execute(
                    """INSERT INTO episodes (conversation, started_at, ended_at)
                       VALUES (?1, ?2, ?2) RETURNING *""",
                    (message.conversation, moment),
                ).fetchall()
            if not episode["started_at"] <= moment <= episode["ended_at"]:
                sql.execute(
                    """UPDATE episodes SET started_at = min(started_at, ?1),
                       ended_at = max(ended_at, ?1) WHERE id = ?2""",
                    (moment, episode["id"]),
                )
            sql.execute(
                "INSERT OR REPLACE INTO episode_messages VALUES (?, ?, ?)",
                (message.seq, episode["id"], substantial),
            )
            if substantial and episode["anchor"] is None:
                sql.execute(
                    "UPDATE episodes SET anchor = ?, cluster = coalesce(?, id) WHERE id = ?",
                    (message.seq, self._cluster_like(vector), episode["id"]),
                )
            self._recent[message.seq] = vector
            if len(self._recent) > RECENT_MESSAGES * 4:
                del self._recent[next(iter(self._recent))]
        if not words:
            return 0.0
        return OPENING_SURPRISE if likeness is None else min(1.0, max(0.0, 1 - likeness))

    def remove(self, seqs: Iterable[int]) -> None:
        wanted = (each(seqs),)
        with self._db.write() as sql:
            self._recent.clear()
            left = sql.execute(
                f"DELETE FROM episode_messages WHERE seq IN {EACH} RETURNING episode", wanted
            )
            touched = (each({episode for (episode,) in left.fetchall()}),)
            members = "FROM episode_messages JOIN messages USING (seq) WHERE episode = episodes.id"
            sql.execute(
                f"DELETE FROM episodes WHERE id IN {EACH} AND NOT EXISTS (SELECT 1 {members})",
                touched,
            )
            sql.execute(
                f"""UPDATE episodes SET (started_at, ended_at, anchor) = (
                        SELECT min(said_at), max(said_at), min(seq) FILTER (WHERE substantial)
                        {members})
                    WHERE id IN {EACH}""",
                touched,
            )

    def _open_at(self, conversation: str, moment: float) -> sqlite3.Row | None:
        """The episode running at a moment, or about to start: imports come in any order."""
        gap = self._settings.episode_gap_minutes * 60
        select = "SELECT * FROM episodes WHERE conversation = ? AND started_at"
        rows = self._db.read(
            f"{select} <= ? ORDER BY started_at DESC, id DESC LIMIT 1", (conversation, moment)
        )
        if not rows or rows[0]["ended_at"] < moment - gap:
            rows = self._db.read(
                f"{select} BETWEEN ? AND ? ORDER BY started_at LIMIT 1",
                (conversation, moment, moment + gap),
            )
        return rows[0] if rows else None

    def _likeness(self, episode: int, message: LoggedMessage, vector: Vectors) -> float | None:
        rows = self._db.read(
            """SELECT seq FROM episode_messages WHERE episode = ? AND substantial = 1 AND seq < ?
               ORDER BY seq DESC LIMIT ?""",
            (episode, message.seq, RECENT_MESSAGES),
        )
        return max(self._cosines([seq for (seq,) in rows], vector).values(), default=None)

    def _shifts(self, message: LoggedMessage, likeness: float | None) -> bool:
        if likeness is None or message.role != "user":
            return False
        allowance = ANNOUNCED_ALLOWANCE if announces_new_subject(message.text) else 0
        return likeness < self._settings.topic_shift_below + allowance

    def _cluster_like(self, vector: Vectors) -> int | None:
        rows = self._db.read(
            "SELECT anchor, cluster FROM episodes WHERE anchor > 0 ORDER BY anchor DESC LIMIT ?",
            (RECENT_EPISODES,),
        )
        clusters = {row["anchor"]: row["cluster"] for row in rows}
        cosines = self._cosines(list(clusters), vector)
        nearest = max(cosines, key=cosines.__getitem__, default=None)
        if nearest is None or cosines[nearest] < self._settings.same_topic_above:
            return None
        return int(clusters[nearest])

    def _cosines(self, seqs: Sequence[int], vector: Vectors) -> dict[int, float]:
        vectors = {seq: self._recent[seq] for seq in seqs if seq in self._recent}
        if missing := [seq for seq in seqs if seq not in vectors]:
            vectors.update(self._vectors_of(missing))
        if not vectors:
            return {}
        return dict(zip(vectors, (np.array(list(vectors.values())) @ vector).tolist(), strict=True))
