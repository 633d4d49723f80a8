"""What makes messages findable: their entries in the file, and a corpus that follows the file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import structlog

from nca.memory_store.errors import StorageError
from nca.memory_store.records import LoggedMessage, Watermark
from nca.memory_store.search.column import best
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.entries import entry_for
from nca.memory_store.search.events import EventTimes
from nca.memory_store.search.segment import Segment
from nca.memory_store.search.stored_segments import StoredSegments
from nca.memory_store.search.vectors import MessageVectors
from nca.memory_store.storage.database import EACH, Version, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.tally import Tally, tally

REINDEXED_AT_ONCE = 500
# A corpus that is further behind than this is quicker to load anew.
MOST_CAUGHT_UP = 2000

logger = structlog.get_logger()


@dataclass
class _Loaded:
    """A corpus, and how far into the file it has read."""

    corpus: Corpus
    version: Version
    # The file's `index_stamp`, which a trigger renews when an entry goes or changes.
    stamp: int | None
    last_entry: int
    last_vector: int


class SearchIndex:
    def __init__(self, file: MemoryFile, vectors: MessageVectors, events: EventTimes) -> None:
        self._db = file.db
        self._log = file.log
        self._vectors = vectors
        self._events = events
        self._exact_up_to = file.settings.search.exact_up_to
        self._segments = StoredSegments(file.db, vectors.space)
        self._loaded: _Loaded | None = None

    def add_text(self, messages: Sequence[LoggedMessage]) -> None:
        """From here on they are found by their words and dates."""
        with self._db.write() as sql:
            sql.executemany(
                "INSERT INTO search_entries (seq, passages, terms) VALUES (?, ?, ?)",
                [(message.seq, *entry_for(message.text)) for message in messages],
            )
            self._events.add(messages)

    def remove(self, seqs: Iterable[int]) -> None:
        """Call before the messages are deleted, edited or superseded, in the same transaction."""
        removed = list(seqs)
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM search_entries WHERE seq IN {EACH}", (each(removed),))
            self._vectors.remove(removed)
            self._events.remove(removed)
            self._db.invalidate()

    def pack(self, written: int = 0) -> None:
        """Call after so many messages have been encoded, so that the file stays quick to open.

        What a forget or a change of encoder left to do is spread over several calls.
        """
        try:
            self._segments.pack(self._ids(), self._encoded_segment, self._any_left, written)
        except StorageError as error:
            logger.warning("index_not_packed", reason=str(error))

    def finish_upgrade(self) -> None:
        """Gives the messages of an earlier format their UTC offsets, and indexes them again.

        It works in place, which no corpus would notice, so call it on opening. Interrupted, it
        resumes next time.
        """
        while self._db.get_meta("reindex_up_to"):
            with self._db.write() as sql:
                seqs = self._log.fill_offsets(self._db.get_meta("reindex_up_to"), REINDEXED_AT_ONCE)
                messages = self._log.by_seq(seqs)
                sql.executemany(
                    "UPDATE search_entries SET passages = ?, terms = ? WHERE seq = ?",
                    [(*entry_for(message.text), message.seq) for message in messages],
                )
                self._events.remove(seqs)
                self._events.add(self._log.unchanged(messages))
                self._db.set_meta("reindex_up_to", min(seqs, default=1) - 1)
            if not self._db.get_meta("reindex_up_to"):
                self.pack(len(self._ids()))

    def mark(self) -> Watermark:
        entry = self._db.value("SELECT max(id) FROM search_entries")
        return Watermark(self._log.newest_seq(), entry or 0)

    def rewritten_since(self, mark: Watermark) -> set[int]:
        """A message is indexed again whenever it is edited or redacted."""
        rows = self._db.read("SELECT seq FROM search_entries WHERE id > ?", (mark.entry,))
        return {seq for (seq,) in rows if seq <= mark.seq}

    def tally(self) -> Tally:
        return tally(self._db, "FROM search_entries")

    def later_and_like(self, message: LoggedMessage, cosine: float, limit: int) -> list[int]:
        """The user's later messages that are at least this near to one, nearest first."""
        if (vector := self._vectors.of([message.seq]).get(message.seq)) is None:
            return []
        with self.corpus() as corpus:
            said_at, moment = corpus.said_at.values, message.at.timestamp()
            later = (said_at > moment) | ((said_at == moment) & (corpus.seq.values > message.seq))
            rows, near = corpus.nearest(vector[None], later & corpus.by_user.values)
            seqs: list[int] = corpus.seq.values[rows[best(near * (near >= cosine), limit)]].tolist()
        return seqs

    @contextmanager
    def corpus(self) -> Iterator[Corpus]:
        """The index as of now. The file stays as it is, for this process, until the block ends."""
        with self._db.lock:
            loaded, self._loaded = self._loaded, None
            with self._db.snapshot() as sql:
                version = self._db.version()
                if loaded and loaded.version == version:
                    self._loaded = loaded
                elif not (loaded and self._caught_up(loaded, version)):
                    loaded = None  # so that two are never held at once
                    loaded = self._load(version)
                yield loaded.corpus
            # Rows read inside a caller's transaction may yet be rolled back.
            if not sql.in_transaction:
                self._loaded = loaded

    def _load(self, version: Version) -> _Loaded:
        ids = self._ids()
        corpus = Corpus(
            self._vectors.width, self._vectors.rows, self._exact_up_to, len(ids) * 5 // 4
        )
        for segment in self._segments.covering(ids, self._encoded_segment):
            corpus.extend(segment)
        stamp = self._db.get_meta("index_stamp")
        return _Loaded(corpus, version, stamp, ids.stop - 1, self._vectors.last_key())

    def _caught_up(self, loaded: _Loaded, version: Version) -> bool:
        """False if something that it has read is gone. Most invalidations are others' concern."""
        ids, last_vector = self._ids(), self._vectors.last_key()
        behind = max(ids.stop - loaded.last_entry, last_vector - loaded.last_vector)
        if behind > MOST_CAUGHT_UP or (
            loaded.version.epoch != version.epoch
            # Emptying the file takes the stamp too.
            and (loaded.stamp != self._db.get_meta("index_stamp") or loaded.last_entry not in ids)
        ):
            return False
        if loaded.last_entry < ids.stop - 1:
            if segment := self._segment(loaded.last_entry + 1, ids.stop - 1):
                loaded.corpus.extend(segment)
            loaded.last_entry = ids.stop - 1
        if loaded.last_vector < last_vector:
            loaded.corpus.add_vectors(self._vectors.rows_after(loaded.last_vector))
            loaded.last_vector = last_vector
        loaded.version = version
        return True

    def _ids(self) -> range:
        ends = "SELECT (SELECT min(id) FROM search_entries), (SELECT max(id) FROM search_entries)"
        first, last = self._db.read(ends)[0]
        return range(first or 1, (last or 0) + 1)

    def _any_left(self, first: int, last: int) -> bool:
        find = "SELECT 1 FROM search_entries WHERE id BETWEEN ? AND ? LIMIT 1"
        return bool(self._db.read(find, (first, last)))

    def _segment(self, first: int, last: int) -> Segment | None:
        # A tool named "weather" is nobody whom a question could be about.
        entries = self._db.read(
            """SELECT seq, passages, terms, conversation, position, said_at, utc_offset,
                       role = 'user' AS by_user, role = 'tool' AS by_tool,
                       iif(role = 'tool', NULL, speaker) AS speaker
                FROM search_entries JOIN message_headers USING (seq)
                WHERE search_entries.id BETWEEN ? AND ? AND NOT superseded
                ORDER BY search_entries.id""",
            (first, last),
        )
        if not entries:
            return None
        events = self._events.rows(entry[0] for entry in entries)
        return Segment.of(entries, events, self._vectors.width)

    def _encoded_segment(self, first: int, last: int) -> Segment | None:
        if segment := self._segment(first, last):
            stored = self._vectors.rows(segment.messages["seq"].tolist())
            segment.add_vectors(stored, self._vectors.width)
        return segment
