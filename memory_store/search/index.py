"""What makes messages findable, in the file and in a cache that follows it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from nca.memory_store.clock import from_seconds
from nca.memory_store.database import EACH, Database, Version, each
from nca.memory_store.errors import UnavailableError
from nca.memory_store.language.dates import TimeSpan, time_references
from nca.memory_store.language.sentences import passages
from nca.memory_store.log import Log
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.corpus import NUMBER, Corpus
from nca.memory_store.search.encoder import Encoder, Vectors, unit
from nca.memory_store.search.entries import entry_for
from nca.memory_store.search.matrix import quantised
from nca.memory_store.settings import MemorySettings
from nca.memory_store.work import Work

PAGE_ROWS = 2048


@dataclass(frozen=True)
class Encoded:
    """`vector` stands for the whole message, and `passages` for those of the given `numbers`."""

    message: LoggedMessage
    vector: Vectors
    numbers: Sequence[int]
    passages: Vectors


class SearchIndex:
    def __init__(
        self, db: Database, log: Log, work: Work, encoder: Encoder, settings: MemorySettings
    ) -> None:
        self._db = db
        self._log = log
        self._work = work
        self._encoder = encoder
        self._settings = settings
        self._space = f"{encoder.name}/{encoder.width}"
        self._cache: _Cache | None = None

    def add_text(self, messages: Sequence[LoggedMessage]) -> None:
        """From here on they are found by their words and dates."""
        zone = self._settings.zone
        with self._db.write() as sql:
            sql.executemany(
                "INSERT INTO search_entries (seq, passages, terms) VALUES (?, ?, ?)",
                [(message.seq, *entry_for(message.text)) for message in messages],
            )
            sql.executemany(
                "INSERT INTO event_times VALUES (?, ?, ?, ?, ?)",
                [
                    (m.seq, number, span.phrase, span.start.timestamp(), span.end.timestamp())
                    for m in messages
                    for number, span in enumerate(time_references(m.text, m.at.astimezone(zone)))
                ],
            )

    def encode(self, messages: Sequence[LoggedMessage]) -> list[Encoded]:
        """Call outside a transaction. It raises what the encoder raises."""
        if not messages:
            return []
        chosen = [self._worth_encoding(message) for message in messages]
        vectors = self.embed([text for texts in chosen for text in texts.values()])
        encoded, start = [], 0
        for message, texts in zip(messages, chosen, strict=True):
            own = vectors[start : (start := start + len(texts))]
            whole = own[0] if len(own) == 1 else unit(own.sum(axis=0))
            encoded.append(Encoded(message, whole, list(texts), own))
        return encoded

    def embed(self, texts: Sequence[str]) -> Vectors:
        """The encoder may be the caller's own, so its answer is checked."""
        vectors = np.asarray(self._encoder.encode(texts), np.float32)
        if vectors.shape != (len(texts), self._encoder.width) or not np.isfinite(vectors).all():
            raise UnavailableError(
                f"The encoder {self._encoder.name} must give {self._encoder.width} finite numbers "
                "for each text."
            )
        return unit(vectors)

    def add_vectors(self, encoded: Sequence[Encoded]) -> None:
        with self._db.write() as sql:
            sql.executemany(
                """INSERT OR REPLACE INTO search_vectors (seq, encoder, numbers, vectors)
                   VALUES (?, ?, ?, ?)""",
                [
                    (
                        one.message.seq,
                        self._space,
                        np.array(one.numbers, NUMBER).tobytes(),
                        quantised(one.passages).tobytes(),
                    )
                    for one in encoded
                ],
            )

    def vectors(self, seqs: Iterable[int]) -> dict[int, Vectors]:
        """One unit vector for each message that this encoder has encoded."""
        rows = self._db.read(
            f"SELECT seq, vectors FROM search_vectors WHERE +encoder = ? AND seq IN {EACH}",
            (self._space, each(seqs)),
        )
        width = self._encoder.width
        return {
            seq: unit(unit(np.frombuffer(codes, np.int8).reshape(-1, width)).sum(axis=0))
            for seq, codes in rows
        }

    def event_times(self, seqs: Iterable[int]) -> dict[int, list[TimeSpan]]:
        """Only for messages that name a time."""
        zone = self._settings.zone
        spans = defaultdict(list)
        for row in self._db.read(
            f"SELECT * FROM event_times WHERE seq IN {EACH} ORDER BY seq, number", (each(seqs),)
        ):
            start, end = (from_seconds(row[c]).astimezone(zone) for c in ("starts_at", "ends_at"))
            spans[row["seq"]].append(TimeSpan(phrase=row["phrase"], start=start, end=end))
        return dict(spans)

    def remove(self, seqs: Iterable[int]) -> None:
        """Call before the messages are deleted, edited or superseded, in the same transaction."""
        removed = (each(seqs),)
        with self._db.write() as sql:
            for table in ("search_entries", "search_vectors", "event_times"):
                sql.execute(f"DELETE FROM {table} WHERE seq IN {EACH}", removed)
            self._db.invalidate()

    @contextmanager
    def corpus(self) -> Iterator[Corpus]:
        """The index as of now. The file stays as it is, for this process, until the block ends."""
        with self._db.lock:
            cache, self._cache = self._cache, None
            with self._db.snapshot() as sql:
                version = self._db.version()
                if cache is None or not cache.holds(sql, version):
                    cache = _Cache(self._encoder.width, self._space)
                changed = cache.follow(sql, version)
                # Rows read inside a caller's transaction may yet be rolled back.
                if not changed:
                    self._cache = cache
                yield cache.corpus
            if not sql.in_transaction:
                self._cache = cache

    def _worth_encoding(self, message: LoggedMessage) -> dict[int, str]:
        """A long text's opening and close. Its other passages are found by their words."""
        search = self._settings.search
        most = search.user_passages if message.role == "user" else search.assistant_passages
        places = passages(message.text)
        numbers = list(range(len(places)))
        del numbers[most - most // 4 : max(0, len(places) - most // 4)]
        return {number: message.text[slice(*places[number])] for number in numbers}


class _Cache:
    """A corpus, and how far into the file it has read."""

    def __init__(self, width: int, space: str) -> None:
        self.corpus = Corpus(width)
        self._space = space
        self._version: Version | None = None
        self._last_entry = 0
        self._last_vector = 0

    def holds(self, sql: sqlite3.Connection, version: Version) -> bool:
        """Whether all that it has read is still there. Most invalidations are others' concern."""
        if self._version is None or version.epoch == self._version.epoch:
            return True
        (kept,) = sql.execute(
            """SELECT count(*) FROM search_entries JOIN messages USING (seq)
               WHERE search_entries.id <= ? AND NOT superseded""",
            (self._last_entry,),
        ).fetchone()
        return bool(kept == len(self.corpus))

    def follow(self, sql: sqlite3.Connection, version: Version) -> bool:
        if version == self._version:
            return False
        entries = sql.execute(
            """SELECT search_entries.*, conversation, position, role, speaker, said_at
               FROM search_entries JOIN messages USING (seq)
               WHERE search_entries.id > ? AND NOT superseded ORDER BY search_entries.id""",
            (self._last_entry,),
        )
        while page := entries.fetchmany(PAGE_ROWS):
            self.corpus.add_entries(page)
            events = f"SELECT seq, starts_at, ends_at FROM event_times WHERE seq IN {EACH}"
            self.corpus.add_events(sql.execute(events, (each(e["seq"] for e in page),)).fetchall())
            self._last_entry = page[-1]["id"]
        vectors = sql.execute(
            "SELECT * FROM search_vectors WHERE id > ? AND +encoder = ? ORDER BY id",
            (self._last_vector, self._space),
        )
        while page := vectors.fetchmany(PAGE_ROWS):
            self.corpus.add_vectors(page)
            self._last_vector = page[-1]["id"]
        self._version = version
        return True
