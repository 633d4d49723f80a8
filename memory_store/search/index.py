"""What makes messages findable, in the file and in a cache that follows it."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import chain
from typing import NamedTuple

import numpy as np
import structlog

from nca.memory_store.clock import from_seconds, wall_seconds
from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import LoggedMessage, Mark
from nca.memory_store.search.cache import Cache
from nca.memory_store.search.column import best
from nca.memory_store.search.corpus import NUMBER, Corpus
from nca.memory_store.search.encoder import Encoder, Vectors, unit
from nca.memory_store.search.encoding import Encoded, encode_messages, pieces_of, places_of
from nca.memory_store.search.entries import entry_for
from nca.memory_store.search.matrix import quantised
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.log import Log
from nca.memory_store.storage.pending import PendingWork
from nca.memory_store.storage.scope import Scope
from nca.memory_store.storage.tally import Tally, tally
from nca.memory_store.text.dates import TimeSpan, time_references
from nca.memory_store.text.sentences import Place

__all__ = ["Encoded", "SearchIndex"]

REENCODED_AT_ONCE = 128

logger = structlog.get_logger()


class Event(NamedTuple):
    """A time that the user named. `start` has the UTC offset of its message."""

    seq: int
    phrase: str
    start: datetime


class SearchIndex:
    def __init__(
        self, db: Database, log: Log, work: PendingWork, encoder: Encoder, settings: MemorySettings
    ) -> None:
        self._db = db
        self._log = log
        self._work = work
        self._encoder = encoder
        self._settings = settings
        self.space = f"{encoder.name}/{encoder.width}"
        self._cache: Cache | None = None
        self._reencoding = threading.Lock()
        self._adopted = False

    def add_text(self, messages: Sequence[LoggedMessage]) -> None:
        """From here on they are found by their words and dates."""
        with self._db.write() as sql:
            sql.executemany(
                "INSERT INTO search_entries (seq, passages, terms) VALUES (?, ?, ?)",
                [(message.seq, *entry_for(message.text)) for message in messages],
            )
            self._add_events(messages)

    def replace_text(self, messages: Sequence[LoggedMessage]) -> None:
        """In place, which no cache would notice: only for a file that nobody has searched yet."""
        with self._db.write() as sql:
            sql.executemany(
                "UPDATE search_entries SET passages = ?, terms = ? WHERE seq = ?",
                [(*entry_for(message.text), message.seq) for message in messages],
            )
            seqs = each(message.seq for message in messages)
            sql.execute(f"DELETE FROM event_times WHERE seq IN {EACH}", (seqs,))
            self._add_events(self._log.unchanged(messages))

    def _add_events(self, messages: Sequence[LoggedMessage]) -> None:
        with self._db.write() as sql:
            sql.executemany(
                "INSERT INTO event_times VALUES (?, ?, ?, ?, ?)",
                [
                    (m.seq, number, span.phrase, span.start.timestamp(), span.end.timestamp())
                    for m in messages
                    for number, span in enumerate(time_references(m.text, m.at))
                ],
            )

    def encode(self, messages: Sequence[LoggedMessage]) -> list[Encoded]:
        """Call outside a transaction. It raises what the encoder raises."""
        return encode_messages(messages, self.embed, self._settings.search)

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
                        self.space,
                        np.array(one.numbers, NUMBER).tobytes(),
                        quantised(one.passages).tobytes(),
                    )
                    for one in encoded
                ],
            )
            sql.executemany(
                "INSERT INTO sentence_vectors VALUES (?, ?)",
                [
                    (one.message.seq, quantised(one.sentences).tobytes())
                    for one in encoded
                    if len(one.sentences) > len(one.passages)
                ],
            )

    def reencode(self) -> None:
        """Replace another encoder's vectors, newest first. Interrupted, it resumes next time."""
        # Other threads carry on meanwhile, with the vectors that are ready.
        if self._adopted or not self._reencoding.acquire(blocking=False):
            return
        try:
            foreign = "SELECT seq FROM search_vectors WHERE encoder < ?1 OR encoder > ?1"
            seqs = sorted((seq for (seq,) in self._db.read(foreign, (self.space,))), reverse=True)
            if seqs:
                logger.info("encoder_changed", encoder=self._encoder.name, messages=len(seqs))
                self.embed(["ready"])  # an encoder that cannot run must not cost the old vectors
                for start in _with_progress(range(0, len(seqs), REENCODED_AT_ONCE), len(seqs)):
                    self._replace_vectors(seqs[start : start + REENCODED_AT_ONCE])
            self._adopted = True
        finally:
            self._reencoding.release()

    def _replace_vectors(self, seqs: Sequence[int]) -> None:
        try:
            encoded = self.encode(self._log.by_seq(seqs))
        except Exception as error:  # intake will try each message alone, and again later
            logger.warning("encoding_failed", error=type(error).__name__)
            with self._db.write() as sql:
                self._work.add("encode", [message.seq for message in self._log.by_seq(seqs)])
                sql.execute(f"DELETE FROM search_vectors WHERE seq IN {EACH}", (each(seqs),))
            return
        with self._db.write():
            current = {m.seq for m in self._log.unchanged(one.message for one in encoded)}
            self.add_vectors([one for one in encoded if one.message.seq in current])

    def sentence_cosines(self, seqs: Iterable[int], queries: Vectors) -> dict[int, float]:
        """For each message of several sentences, how near its nearest comes to a query."""
        if not (stored := self._sentences(seqs)):
            return {}
        vectors = self._decoded(b"".join(stored.values()))
        cosines = (vectors @ queries.T).max(axis=1) / np.sqrt(np.vecdot(vectors, vectors) + 1)
        firsts = np.cumsum([0, *map(len, stored.values())])[:-1] // self._encoder.width
        return dict(zip(stored, np.maximum.reduceat(cosines, firsts).tolist(), strict=True))

    def nearest_sentences(
        self, messages: Sequence[LoggedMessage], queries: Vectors
    ) -> dict[int, tuple[str, Vectors]]:
        """For each message of several sentences, the one nearest to a query, and its vector."""
        stored, nearest = self._sentences(message.seq for message in messages), {}
        for message in (message for message in messages if message.seq in stored):
            vectors = unit(self._decoded(stored[message.seq]))
            texts = list(chain(*pieces_of(message, self._settings.search).values()))
            # They differ if it was encoded under other settings.
            if len(texts) == len(vectors):
                place = (vectors @ queries.T).max(axis=1).argmax()
                nearest[message.seq] = texts[place], vectors[place]
        return nearest

    def mark(self) -> Mark:
        entry = self._db.value("SELECT max(id) FROM search_entries")
        return Mark(self._log.newest_seq(), entry or 0)

    def rewritten_since(self, mark: Mark) -> set[int]:
        """A message is indexed again whenever it is edited or redacted."""
        rows = self._db.read("SELECT seq FROM search_entries WHERE id > ?", (mark.entry,))
        return {seq for (seq,) in rows if seq <= mark.seq}

    def encoded_after(self, key: int, limit: int) -> dict[int, int]:
        """The `seq` of each message encoded after some key, by its own key. Keys only grow."""
        rows = self._db.read(
            "SELECT id, seq FROM search_vectors WHERE id > ? ORDER BY id LIMIT ?", (key, limit)
        )
        return {row["id"]: row["seq"] for row in rows}

    def sentence_vectors(
        self, messages: Sequence[LoggedMessage]
    ) -> dict[int, tuple[list[Place], Vectors]]:
        """Where each encoded piece of a message lies, and its vector."""
        rows = self._db.read(
            f"""SELECT seq, coalesce(sentence_vectors.vectors, search_vectors.vectors)
                FROM search_vectors LEFT JOIN sentence_vectors USING (seq)
                WHERE +encoder = ? AND seq IN {EACH}""",
            (self.space, each(message.seq for message in messages)),
        )
        stored, found = {row[0]: row[1] for row in rows}, {}
        for message in (message for message in messages if message.seq in stored):
            vectors = unit(self._decoded(stored[message.seq]))
            # They differ if it was encoded under other settings.
            if len(places := places_of(message, self._settings.search)) == len(vectors):
                found[message.seq] = places, vectors
        return found

    def later_and_like(self, message: LoggedMessage, cosine: float, limit: int) -> list[int]:
        """The user's later messages that are at least this near to one, nearest first."""
        if (vector := self.vectors([message.seq]).get(message.seq)) is None:
            return []
        with self.corpus() as corpus:
            near = corpus.by_message(corpus.cosines(vector[None]))
            said_at, moment = corpus.said_at.values, message.at.timestamp()
            later = (said_at > moment) | ((said_at == moment) & (corpus.seq.values > message.seq))
            rows = best(near * (later & corpus.by_user.values & (near >= cosine)), limit)
            seqs: list[int] = corpus.seq.values[rows].tolist()
        return seqs

    def _sentences(self, seqs: Iterable[int]) -> dict[int, bytes]:
        rows = self._db.read(
            f"""SELECT seq, sentence_vectors.vectors FROM sentence_vectors
                    JOIN search_vectors USING (seq) WHERE +encoder = ? AND seq IN {EACH}""",
            (self.space, each(seqs)),
        )
        return {row["seq"]: row["vectors"] for row in rows}

    def _decoded(self, codes: bytes) -> Vectors:
        return np.frombuffer(codes, np.int8).reshape(-1, self._encoder.width).astype(np.float32)

    def vectors(self, seqs: Iterable[int]) -> dict[int, Vectors]:
        """One unit vector for each message that this encoder has encoded."""
        rows = self._db.read(
            f"SELECT seq, vectors FROM search_vectors WHERE +encoder = ? AND seq IN {EACH}",
            (self.space, each(seqs)),
        )
        return {seq: unit(unit(self._decoded(codes)).sum(axis=0)) for seq, codes in rows}

    def event_times(self, seqs: Iterable[int]) -> dict[int, list[TimeSpan]]:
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

    def telling_of(self, period: TimeSpan) -> set[int]:
        """The messages that name a time within it, by the clock where each was said."""
        rows = self._db.read(
            """SELECT seq FROM event_times JOIN message_headers USING (seq)
               WHERE starts_at + utc_offset >= ? AND ends_at + utc_offset <= ?""",
            (wall_seconds(period.start), wall_seconds(period.end)),
        )
        return {seq for (seq,) in rows}

    def events_starting(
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

    def tally(self) -> Tally:
        return tally(self._db, "FROM search_entries")

    def remove(self, seqs: Iterable[int]) -> None:
        """Call before the messages are deleted, edited or superseded, in the same transaction."""
        removed = (each(seqs),)
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM search_entries WHERE seq IN {EACH}", removed)
            sql.execute(f"DELETE FROM search_vectors WHERE seq IN {EACH}", removed)
            sql.execute(f"DELETE FROM event_times WHERE seq IN {EACH}", removed)
            self._db.invalidate()

    @contextmanager
    def corpus(self) -> Iterator[Corpus]:
        """The index as of now. The file stays as it is, for this process, until the block ends."""
        with self._db.lock:
            cache, self._cache = self._cache, None
            with self._db.snapshot() as sql:
                version = self._db.version()
                if cache is None or not cache.holds(sql, version):
                    cache = Cache(self._encoder.width, self.space)
                changed = cache.follow(sql, version)
                # Rows read inside a caller's transaction may yet be rolled back.
                if not changed:
                    self._cache = cache
                yield cache.corpus
            if not sql.in_transaction:
                self._cache = cache


def _with_progress(batches: Sequence[int], messages: int) -> Iterable[int]:
    from rich.console import Console
    from rich.progress import track

    return track(batches, f"Re-encoding {messages:,} memories", console=Console(stderr=True))
