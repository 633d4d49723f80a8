"""Themes and the story. Each lasts only while every message that it rests on is unchanged."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Literal

from nca.memory_store.clock import from_seconds
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.ids import as_letters
from nca.memory_store.storage.tally import capped_count

RULES = "rules/1"
MODEL = "model/2"
CORRECTION = "correction"
RETRACTION = "retraction"
# No sleep rewords or drops what the user has put right or struck out.
BY_THE_USER = (CORRECTION, RETRACTION)
# A trigger sets this too, when a source is forgotten.
_NEEDS_REBUILD = "rebuild_owed"

InsightKind = Literal["theme", "story", "lesson", "decision"]


class Insight(Record):
    """Something drawn from messages said between `start` and `end`. `sources` are their ids.

    `title` names a theme; for the story it is the period that a line tells of.
    """

    id: str
    kind: InsightKind
    title: str
    text: str
    start: datetime
    end: datetime
    # From 0 to 1. It orders insights of one kind.
    weight: float
    # Who worded it: rules, a model, or the user in a correction.
    producer: str
    sources: tuple[str, ...]


def insight_id(kind: InsightKind, title: str, evidence: Iterable[LoggedMessage]) -> str:
    """The same for the same evidence, so that the next sleep keeps a model's wording."""
    identity = json.dumps([kind, title, sorted(message.id for message in evidence)])
    return as_letters(hashlib.blake2b(identity.encode(), digest_size=8).digest())


def drafted(
    id: str,
    kind: InsightKind,
    title: str,
    text: str,
    weight: float,
    evidence: Sequence[LoggedMessage],
    producer: str = RULES,
) -> Insight:
    in_order = sorted(evidence, key=lambda message: (message.at, message.seq))
    return Insight(
        id=id,
        kind=kind,
        title=title,
        text=text,
        start=in_order[0].at,
        end=in_order[-1].at,
        weight=round(weight, 4),
        producer=producer,
        sources=tuple(message.id for message in in_order),
    )


class Insights:
    def __init__(self, file: MemoryFile) -> None:
        self._db = file.db
        self._log = file.log

    def themes(self) -> list[Insight]:
        """Weightiest first."""
        return self._select("kind = 'theme' AND producer != ? ORDER BY weight DESC, id", RETRACTION)

    def story(self) -> list[Insight]:
        """Oldest first."""
        return self._select("kind = 'story' AND producer != ? ORDER BY starts_at, id", RETRACTION)

    def all(self, kind: InsightKind | None = None) -> list[Insight]:
        """With those that the user struck out."""
        return self._select("kind = coalesce(?, kind) ORDER BY key", kind)

    def stamp(self) -> tuple[int | None, int]:
        """New whenever one is added or dropped."""
        ((newest, count),) = self._db.read("SELECT max(key), count(*) FROM insights")
        return newest, count

    def resting_on(self, ids: Iterable[str]) -> list[Insight]:
        return self._select(
            f"""producer != ? AND key IN (
                    SELECT insight FROM insight_sources JOIN message_headers USING (seq)
                    WHERE message_headers.id IN {EACH})""",
            RETRACTION,
            each(ids),
        )

    def add(self, insight: Insight) -> bool:
        """False if it is already here. The caller has checked its sources, in this transaction."""
        with self._db.write() as sql:
            added = sql.execute(
                """INSERT OR IGNORE INTO insights
                       (id, kind, title, text, starts_at, ends_at, weight, producer)
                   VALUES (:id, :kind, :title, :text, :start, :end, :weight, :producer)""",
                dict(insight, start=insight.start.timestamp(), end=insight.end.timestamp()),
            )
            if added.rowcount:
                self.rest_on(insight.id, insight.sources)
            return bool(added.rowcount)

    def rest_on(self, id: str, sources: Iterable[str]) -> None:
        with self._db.write() as sql:
            sql.execute(
                f"""INSERT OR IGNORE INTO insight_sources
                    SELECT key, seq FROM insights, message_headers
                    WHERE insights.id = ? AND message_headers.id IN {EACH}""",
                (id, each(sources)),
            )

    def replace(
        self, old: Collection[Insight], new: Sequence[Insight], read: Iterable[LoggedMessage]
    ) -> None:
        """`read` are the messages as the new insights saw them."""
        with self._db.write() as sql:
            intact = {message.id for message in self._log.unchanged(read)}
            sound = [insight for insight in new if intact.issuperset(insight.sources)]
            if len(sound) < len(new):
                self._db.set_meta(_NEEDS_REBUILD, 1)
            sql.execute(
                f"DELETE FROM insights WHERE id IN {EACH} AND producer NOT IN (?, ?)",
                (each({one.id for one in old} - {one.id for one in sound}), *BY_THE_USER),
            )
            for one in sound:
                if not self.add(one):
                    sql.execute("UPDATE insights SET weight = ? WHERE id = ?", (one.weight, one.id))

    def reword(self, insight: Insight, text: str, producer: str) -> bool:
        """False if it has gone or changed since it was read."""
        with self._db.write() as sql:
            changed = sql.execute(
                "UPDATE insights SET text = ?, producer = ? WHERE id = ? AND producer = ?",
                (text, producer, insight.id, insight.producer),
            )
            return bool(changed.rowcount)

    def drop_resting_on(self, ids: Iterable[str]) -> None:
        """The next sleep makes them again, from what is known by then."""
        if resting := self.resting_on(ids):
            with self._db.write():
                self.replace(resting, [], [])
                self._db.set_meta(_NEEDS_REBUILD, 1)

    def needs_rebuild(self) -> bool:
        """Whether any was lost with its messages, and may be made again from those that remain."""
        return bool(self._db.get_meta(_NEEDS_REBUILD))

    def mark_rebuilt(self) -> None:
        self._db.delete_meta(_NEEDS_REBUILD)

    def count(self, kind: InsightKind) -> int:
        rows = "FROM insights WHERE kind = ? AND producer != ?"
        return capped_count(self._db, rows, kind, RETRACTION)

    def _select(self, where: str, *parameters: object) -> list[Insight]:
        inside = self._log.scope.holds_all("insight_sources WHERE insight = insights.key")
        rows = self._db.read(
            f"""SELECT *, (SELECT json_group_array(id) FROM (
                               SELECT id FROM insight_sources JOIN message_headers USING (seq)
                               WHERE insight = insights.key ORDER BY said_at, seq)) AS sources
                FROM insights WHERE {inside} AND {where}""",
            parameters,
        )
        return [
            Insight(
                **{name: row[name] for name in ("id", "kind", "title", "text", "weight")},
                producer=row["producer"],
                start=from_seconds(row["starts_at"]),
                end=from_seconds(row["ends_at"]),
                sources=json.loads(row["sources"]),
            )
            for row in rows
        ]
