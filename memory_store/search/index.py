"""What makes messages findable: their entries in the file, and a corpus that follows the file."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from nca.memory_store.records import LoggedMessage, Watermark
from nca.memory_store.search.column import best
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.entries import entry_for
from nca.memory_store.search.events import EventTimes
from nca.memory_store.search.vectors import MessageVectors
from nca.memory_store.storage.database import EACH, Version, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.tally import Tally, tally

# What a page takes while it is read stays with the process afterwards.
PAGE_ROWS = 256
REINDEXED_AT_ONCE = 500


@dataclass
class _Loaded:
    """A corpus, and how far into the file it has read."""

    corpus: Corpus
    version: Version | None = None
    last_entry: int = 0
    last_vector: int = 0


class SearchIndex:
    def __init__(self, file: MemoryFile, vectors: MessageVectors, events: EventTimes) -> None:
        self._db = file.db
        self._log = file.log
        self._vectors = vectors
        self._events = events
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
            near = corpus.by_message(corpus.cosines(vector[None]))
            said_at, moment = corpus.said_at.values, message.at.timestamp()
            later = (said_at > moment) | ((said_at == moment) & (corpus.seq.values > message.seq))
            rows = best(near * (later & corpus.by_user.values & (near >= cosine)), limit)
            seqs: list[int] = corpus.seq.values[rows].tolist()
        return seqs

    @contextmanager
    def corpus(self) -> Iterator[Corpus]:
        """The index as of now. The file stays as it is, for this process, until the block ends."""
        with self._db.lock:
            loaded, self._loaded = self._loaded, None
            with self._db.snapshot() as sql:
                version = self._db.version()
                if loaded is None or not self._is_intact(loaded, version):
                    loaded = _Loaded(Corpus(self._vectors.width))
                if loaded.version == version:
                    self._loaded = loaded
                else:
                    self._catch_up(loaded, version)
                yield loaded.corpus
            # Rows read inside a caller's transaction may yet be rolled back.
            if not sql.in_transaction:
                self._loaded = loaded

    def _is_intact(self, loaded: _Loaded, version: Version) -> bool:
        """Whether all that it has read is still there. Most invalidations are others' concern."""
        if loaded.version is None or loaded.version.epoch == version.epoch:
            return True
        kept = self._db.value(
            """SELECT count(*) FROM search_entries JOIN message_headers USING (seq)
               WHERE search_entries.id <= ? AND NOT superseded""",
            (loaded.last_entry,),
        )
        return bool(kept == len(loaded.corpus))

    def _catch_up(self, loaded: _Loaded, version: Version) -> None:
        while entries := self._db.read(
            """SELECT search_entries.*, conversation, position, role, speaker, said_at, utc_offset
               FROM search_entries JOIN message_headers USING (seq)
               WHERE search_entries.id > ? AND NOT superseded ORDER BY search_entries.id LIMIT ?""",
            (loaded.last_entry, PAGE_ROWS),
        ):
            loaded.corpus.add_entries(entries)
            loaded.corpus.add_events(self._events.rows(entry["seq"] for entry in entries))
            loaded.last_entry = entries[-1]["id"]
        while vectors := self._vectors.rows_after(loaded.last_vector, PAGE_ROWS):
            loaded.corpus.add_vectors(vectors)
            loaded.last_vector = vectors[-1]["id"]
        loaded.version = version
