"""Episodes: placing each message in one as it arrives, and finding them by subject and order."""

import sqlite3
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import numpy as np

from nca.memory_store.clock import from_seconds
from nca.memory_store.knowledge.phrase_search import PhraseSearch
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.search import Search
from nca.memory_store.storage.cursors import place_of
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.tally import Tally, capped_count, tally
from nca.memory_store.text.topics import announces_new_subject, label, order_asked_about

LABEL_MESSAGES = 8
LABEL_CHARACTERS = 600
MESSAGES_RECALLED = 12
STORY_MESSAGES = 5
# A reply restates what the person was doing, at greater length.
REPLY_STRENGTH = 0.7
# Fewer telling words than this cannot set a subject: "and the other one?" is like nothing.
SUBSTANTIAL_WORDS = 2
RECENT_MESSAGES = 6
RECENT_EPISODES = 48
# "By the way" is believed unless the message is this much more like its episode than a shift.
ANNOUNCED_ALLOWANCE = 0.15
# With nothing to compare it with, a message is neither expected nor surprising.
OPENING_SURPRISE = 0.5

_NEWEST_FIRST = "ORDER BY started_at DESC, id DESC"


class Episode(Record):
    """A stretch of one conversation on one subject. Episodes on like subjects share `cluster`."""

    id: int
    topic: str
    cluster: int | None
    start: datetime
    end: datetime
    conversation: str
    messages: int


def told_after(file: MemoryFile, message: LoggedMessage, until: datetime) -> list[LoggedMessage]:
    """What people went on to say without a pause, as far as the file's filter lets it through.

    A story's later lines seldom repeat its words, so they may look like new episodes.
    """
    pause = timedelta(minutes=file.settings.understanding.episode_gap_minutes)
    told, last = [], message
    for one in file.log.after(message, 2 * STORY_MESSAGES):
        if one.at - last.at > pause or one.at > until:
            break
        told += [one] if one.role == "user" else []
        last = one
    return told[:STORY_MESSAGES]


class Episodes:
    def __init__(self, file: MemoryFile, phrases: PhraseSearch) -> None:
        self._db = file.db
        self._log = file.log
        self._phrases = phrases

    def of(self, seqs: Iterable[int]) -> dict[int, Episode]:
        with self._db.snapshot():
            members = self._db.read(
                f"SELECT seq, episode FROM episode_messages WHERE seq IN {EACH}", (each(seqs),)
            )
            found = self._select(f"id IN {EACH}", each(episode for _, episode in members))
        episodes = {episode.id: episode for episode in found}
        return {seq: episodes[episode] for seq, episode in members}

    def page(
        self, limit: int, before: datetime | None = None, cursor: str | None = None
    ) -> list[Episode]:
        """Newest first."""
        place = min(place_of(cursor), (before.timestamp() if before else float("inf"), 0))
        return self._select(f"(started_at, id) < (?, ?) {_NEWEST_FIRST} LIMIT ?", *place, limit)

    def tally(self) -> Tally:
        last = tally(self._db, "FROM episode_messages").last
        return Tally(capped_count(self._db, "FROM episodes"), last)

    def asked_about(self, text: str, at: datetime) -> dict[int, float]:
        """For "what were we doing before X?", or after it, the messages of that episode."""
        if not (question := order_asked_about(text)):
            return {}
        with self._db.snapshot():
            if not (landmark := self._landmark(question.subject, at.timestamp())):
                return {}
            sign, order = ("<", "DESC") if question.side == "before" else (">", "ASC")
            neighbour = self._db.value(
                f"""SELECT id FROM episodes WHERE (started_at, id) {sign} (:started_at, :id)
                    AND started_at <= :at AND cluster != coalesce(:cluster, 0)
                    ORDER BY started_at {order}, id {order} LIMIT 1""",
                {**dict(landmark), "at": at.timestamp()},
            )
            rows = self._db.read(
                f"""SELECT seq, role FROM episode_messages JOIN message_headers USING (seq)
                    WHERE episode = ? AND substantial = 1 ORDER BY seq {order} LIMIT ?""",
                (neighbour, MESSAGES_RECALLED),
            )
        return {seq: 1.0 if role == "user" else REPLY_STRENGTH for seq, role in rows}

    def _landmark(self, subject: str, until: float) -> sqlite3.Row | None:
        """The episode of the best match for a subject, or with no subject the latest one."""
        if not subject:
            rows = self._db.read(
                f"SELECT * FROM episodes WHERE started_at <= ? {_NEWEST_FIRST} LIMIT 1",
                (until,),
            )
            return rows[0] if rows else None
        searches = (self._phrases.by_words, self._phrases.by_meaning)
        for seq in (seq for search in searches for seq in search(subject, until)):
            find = """SELECT episodes.* FROM episode_messages JOIN episodes ON id = episode
                      WHERE seq = ?"""
            rows = self._db.read(find, (seq,))
            # The question itself is in memory by now, and matches best of all.
            if rows and not order_asked_about(self._log.texts([seq], LABEL_CHARACTERS)[seq]):
                return rows[0]
        return None

    def _select(self, where: str, *parameters: object) -> list[Episode]:
        rows = self._db.read(
            f"""SELECT *, (SELECT count(*) FROM episode_messages WHERE episode = id) AS size
                FROM episodes WHERE {where}""",
            parameters,
        )
        return [
            Episode(
                id=row["id"],
                topic=self._label(row["id"]),
                cluster=row["cluster"],
                start=from_seconds(row["started_at"]),
                end=from_seconds(row["ended_at"]),
                conversation=row["conversation"],
                messages=row["size"],
            )
            for row in rows
        ]

    def _label(self, episode: int) -> str:
        find = """SELECT seq FROM episode_messages WHERE episode = ?
                  ORDER BY substantial DESC LIMIT ?"""
        seqs = [seq for (seq,) in self._db.read(find, (episode, LABEL_MESSAGES))]
        texts = self._log.texts(seqs, LABEL_CHARACTERS)
        return label(texts[seq] for seq in seqs if seq in texts)


class Segmenter:
    def __init__(self, search: Search) -> None:
        self._db = search.file.db
        self._vectors_of = search.vectors.of
        self._settings = search.file.settings.understanding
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
            members = """FROM episode_messages JOIN message_headers USING (seq)
                         WHERE episode = episodes.id"""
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
