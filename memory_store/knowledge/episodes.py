"""Episodes: what they were about, and in what order they came."""

import builtins
import sqlite3
from collections.abc import Iterable
from datetime import datetime

from nca.memory_store.clock import from_seconds
from nca.memory_store.knowledge.phrase_search import PhraseSearch
from nca.memory_store.records import Record
from nca.memory_store.storage.cursors import place_of
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.text.topics import label, order_asked_about

LABEL_MESSAGES = 8
LABEL_CHARACTERS = 600
MESSAGES_RECALLED = 12
# A reply restates what the person was doing, at greater length.
REPLY_STRENGTH = 0.7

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


class Episodes:
    def __init__(self, db: Database, phrases: PhraseSearch) -> None:
        self._db = db
        self._phrases = phrases

    def of(self, seqs: Iterable[int]) -> dict[int, Episode]:
        with self._db.snapshot():
            members = self._db.read(
                f"SELECT seq, episode FROM episode_messages WHERE seq IN {EACH}", (each(seqs),)
            )
            found = self._select(f"id IN {EACH}", each(episode for _, episode in members))
        episodes = {episode.id: episode for episode in found}
        return {seq: episodes[episode] for seq, episode in members}

    def list(
        self, limit: int, before: datetime | None = None, cursor: str | None = None
    ) -> builtins.list[Episode]:
        """Newest first."""
        place = min(place_of(cursor), (before.timestamp() if before else float("inf"), 0))
        return self._select(f"(started_at, id) < (?, ?) {_NEWEST_FIRST} LIMIT ?", *place, limit)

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
                f"""SELECT seq, role FROM episode_messages JOIN messages USING (seq)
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
            rows = self._db.read(
                """SELECT episodes.*, substr(text, 1, ?) AS opening
                   FROM episode_messages JOIN messages USING (seq)
                   JOIN episodes ON episodes.id = episode WHERE seq = ?""",
                (LABEL_CHARACTERS, seq),
            )
            # The question itself is in memory by now, and matches best of all.
            if rows and not order_asked_about(rows[0]["opening"]):
                return rows[0]
        return None

    def _select(self, where: str, *parameters: object) -> builtins.list[Episode]:
        rows = self._db.read(
            f"""SELECT *, (SELECT count(*) FROM episode_messages WHERE episode = id) AS messages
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
                messages=row["messages"],
            )
            for row in rows
        ]

    def _label(self, episode: int) -> str:
        rows = self._db.read(
            """SELECT substr(text, 1, ?) FROM episode_messages JOIN messages USING (seq)
               WHERE episode = ? ORDER BY substantial DESC LIMIT ?""",
            (LABEL_CHARACTERS, episode, LABEL_MESSAGES),
        )
        return label(text for (text,) in rows)
