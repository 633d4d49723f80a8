"""Which messages a model has read, and the gist of each stretch of them."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import AwareDatetime, Field

from nca.memory_store.knowledge.facts.records import WRITTEN_AS_FACTS
from nca.memory_store.knowledge.graph.names import Names
from nca.memory_store.records import LoggedMessage, Name, Record, Words
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.scope import divisions

# After so many failed calls a message goes to the back, so that it cannot hold up the rest.
TRIES_IN_PLACE = 4

_READ_BY = """SELECT seq FROM stretch_sources JOIN stretches ON key = stretch
              WHERE is_read AND producer IN {0} AND seq IN {0}"""


class Entity(Record):
    name: Words
    aliases: tuple[Words, ...] = ()
    # Ids of the messages that speak of it.
    sources: tuple[Name, ...]


class Stretch(Record):
    """Messages of one conversation that a model read together. `sources` are their ids."""

    id: Name
    conversation: Name
    start: AwareDatetime
    end: AwareDatetime
    # The gist: what was going on, how the user felt and where it was left. It may be empty.
    text: Words = ""
    entities: tuple[Entity, ...] = ()
    producer: Literal["reading", "selection"]
    sources: tuple[Name, ...] = Field(min_length=1)
    draws_on: tuple[Name, ...] = ()


class Unread(NamedTuple):
    seq: int
    conversation: str
    role: str
    # Characters read so far, and characters in all.
    progress: int
    length: int
    failures: int
    said_at: float
    recorded_at: float
    # The filter of its part of the memory, as JSON.
    division: str


class Stretches:
    def __init__(self, file: MemoryFile, names: Names) -> None:
        self._db = file.db
        self._log = file.log
        self._pending = file.pending
        self._names = names

    def queue(self, messages: Sequence[LoggedMessage]) -> None:
        """An import may have brought their reading with them."""
        seqs = {m.seq for m in messages if m.role != "tool" and not is_written_as_fact(m)}
        self._pending.add("read", sorted(seqs - self._read_by(seqs, "reading", "selection")))

    def unread(self, seqs: Iterable[int]) -> set[int]:
        """Those for which no gist and facts can stand. A weak model's selection does not count."""
        seqs = set(seqs)
        return (seqs - self._read_by(seqs, "reading")) | self._pending.progress("read", seqs).keys()

    def waiting(
        self, *, newest_first: bool, limit: int = -1, retry_now: bool = True
    ) -> list[Unread]:
        """Without `retry_now`, those that have just failed wait their turn."""
        rows = self._pending.waiting(
            "read",
            newest_first=newest_first,
            with_leased=retry_now,
            tries=TRIES_IN_PLACE,
            limit=limit,
        )
        division = divisions(self._db, (row.metadata for row in rows))
        return [Unread._make((*row[:-1], division[row.metadata])) for row in rows]

    def add(self, stretch: Stretch) -> bool:
        """False if it is here already. The caller has checked its sources, in this transaction."""
        with self._db.write() as sql:
            key = self._db.value(
                """INSERT OR IGNORE INTO stretches (id, body, ends_at, producer)
                   VALUES (?, ?, ?, ?) RETURNING key""",
                (stretch.id, stretch.model_dump_json(), stretch.end.timestamp(), stretch.producer),
            )
            if key is None:
                return False
            for ids, is_read in ((stretch.sources, True), (stretch.draws_on, False)):
                sql.execute(
                    f"""INSERT OR IGNORE INTO stretch_sources
                        SELECT ?, seq, ? FROM message_headers WHERE id IN {EACH}""",
                    (key, is_read, each(ids)),
                )
            messages = {message.id: message for message in self._log.by_id(stretch.sources)}
            seqs = [message.seq for message in messages.values()]
            self._pending.finish("read", seqs)
            if stretch.producer == "reading":
                self._names.remove(seqs)
                for entity in stretch.entities:
                    about = [messages[id] for id in entity.sources if id in messages]
                    self._names.record_entity(entity.name, entity.aliases, about, key)
            return True

    def read_again(self, seqs: Iterable[int]) -> None:
        with self._db.write() as sql:
            sql.execute(
                f"""DELETE FROM stretches WHERE key IN (
                        SELECT stretch FROM stretch_sources WHERE is_read AND seq IN {EACH})""",
                (each(seqs),),
            )

    def drop_selections(self) -> None:
        """For a model that can write facts, what a weaker one only selected from is unread."""
        if self._db.value("SELECT 1 FROM stretches WHERE producer = 'selection' LIMIT 1"):
            with self._db.write() as sql:
                sql.execute("DELETE FROM stretches WHERE producer = 'selection'")

    def drop_gists(self, seqs: Iterable[int]) -> None:
        with self._db.write() as sql:
            sql.execute(
                f"""UPDATE stretches SET body = json_set(body, '$.text', '') WHERE key IN (
                        SELECT stretch FROM stretch_sources WHERE is_read AND seq IN {EACH})""",
                (each(seqs),),
            )

    def latest(self, until: datetime, limit: int = -1) -> list[Stretch]:
        """Those that have a gist, newest first."""
        return self._select(
            "ends_at <= ? AND body ->> 'text' != '' ORDER BY ends_at DESC, key DESC LIMIT ?",
            *(until.timestamp(), limit),
        )

    def stamp(self) -> int | None:
        """New whenever a stretch is added."""
        key: int | None = self._db.value("SELECT max(key) FROM stretches")
        return key

    def all(self) -> list[Stretch]:
        return self._select("1 ORDER BY key")

    def _read_by(self, seqs: Iterable[int], *producers: str) -> set[int]:
        rows = self._db.read(_READ_BY.format(EACH), (each(producers), each(seqs)))
        return {seq for (seq,) in rows}

    def _select(self, where: str, *parameters: object) -> list[Stretch]:
        inside = self._log.scope.holds_all("stretch_sources WHERE stretch = stretches.key")
        rows = self._db.read(f"SELECT body FROM stretches WHERE {inside} AND {where}", parameters)
        return [Stretch.model_validate_json(body) for (body,) in rows]


def is_written_as_fact(message: LoggedMessage) -> bool:
    return message.conversation in WRITTEN_AS_FACTS
