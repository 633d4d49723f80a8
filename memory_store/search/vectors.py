"""The stored vectors of messages, and the encoder that makes them."""

import sqlite3
import threading
from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import structlog

from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.column import Rows
from nca.memory_store.search.encoder import Encoder, Vectors, unit
from nca.memory_store.search.encoding import Encoded, encode_messages, pieces_of, places_of
from nca.memory_store.search.matrix import quantised
from nca.memory_store.search.segment import NUMBER, firsts_of
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.text.sentences import Place

REENCODED_AT_ONCE = 128

logger = structlog.get_logger()


class MessageVectors:
    """Reads give only the vectors of this encoder's `space`."""

    def __init__(self, file: MemoryFile, encoder: Encoder) -> None:
        self.space = f"{encoder.name}/{encoder.width}"
        self.width = encoder.width
        self._db = file.db
        self._log = file.log
        self._pending = file.pending
        self._settings = file.settings
        self._encoder = encoder
        self._reencoding = threading.Lock()
        self._is_reencoded = False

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

    def add(self, encoded: Sequence[Encoded]) -> None:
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

    def remove(self, seqs: Iterable[int]) -> None:
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM search_vectors WHERE seq IN {EACH}", (each(seqs),))

    def reencode(self) -> None:
        """Replace another encoder's vectors, newest first. Interrupted, it resumes next time."""
        # Other threads carry on meanwhile, with the vectors that are ready.
        if self._is_reencoded or not self._reencoding.acquire(blocking=False):
            return
        try:
            foreign = "SELECT seq FROM search_vectors WHERE encoder < ?1 OR encoder > ?1"
            seqs = sorted((seq for (seq,) in self._db.read(foreign, (self.space,))), reverse=True)
            if seqs:
                logger.info("encoder_changed", encoder=self._encoder.name, messages=len(seqs))
                self.embed(["ready"])  # an encoder that cannot run must not cost the old vectors
                for start in _with_progress(range(0, len(seqs), REENCODED_AT_ONCE), len(seqs)):
                    self._replace(seqs[start : start + REENCODED_AT_ONCE])
            self._is_reencoded = True
        finally:
            self._reencoding.release()

    def of(self, seqs: Iterable[int]) -> dict[int, Vectors]:
        """One unit vector for each message that this encoder has encoded."""
        rows = self._db.read(
            f"SELECT seq, vectors FROM search_vectors WHERE +encoder = ? AND seq IN {EACH}",
            (self.space, each(seqs)),
        )
        if not rows:
            return {}
        seqs, codes = zip(*rows, strict=True)
        passages = unit(self._decoded(b"".join(codes)))
        if len(passages) > len(rows):
            passages = unit(np.add.reduceat(passages, self._firsts(codes)))
        return dict(zip(seqs, passages, strict=True))

    def of_sentences(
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

    def sentence_cosines(self, seqs: Iterable[int], queries: Vectors) -> dict[int, float]:
        """For each message of several sentences, how near its nearest comes to a query.

        Give only those that this encoder has encoded. To check that here would double the reads.
        """
        rows = self._db.read(f"SELECT * FROM sentence_vectors WHERE seq IN {EACH}", (each(seqs),))
        if not (stored := {row["seq"]: row["vectors"] for row in rows}):
            return {}
        vectors = self._decoded(b"".join(stored.values()))
        cosines = (vectors @ queries.T).max(axis=1) / np.sqrt(np.vecdot(vectors, vectors) + 1)
        firsts = self._firsts(stored.values())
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

    def encoded_after(self, key: int, limit: int) -> dict[int, int]:
        """The `seq` of each message encoded after some key, by its own key. Keys only grow."""
        rows = self._db.read(
            "SELECT id, seq FROM search_vectors WHERE id > ? ORDER BY id LIMIT ?", (key, limit)
        )
        return {row["id"]: row["seq"] for row in rows}

    def rows(self, seqs: Iterable[int]) -> list[sqlite3.Row]:
        """As they are stored, for a corpus to load."""
        find = f"""SELECT seq, numbers, vectors FROM search_vectors
                   WHERE +encoder = ? AND seq IN {EACH}"""
        return self._db.read(find, (self.space, each(seqs)))

    def rows_after(self, key: int) -> list[sqlite3.Row]:
        find = "SELECT * FROM search_vectors WHERE id > ? AND +encoder = ? ORDER BY id"
        return self._db.read(find, (key, self.space))

    def last_key(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) FROM search_vectors"))

    def _replace(self, seqs: Sequence[int]) -> None:
        try:
            encoded = self.encode(self._log.by_seq(seqs))
        except Exception as error:  # intake will try each message alone, and again later
            logger.warning("encoding_failed", error=type(error).__name__)
            with self._db.write():
                self._pending.add("encode", [message.seq for message in self._log.by_seq(seqs)])
                self.remove(seqs)
            return
        with self._db.write():
            current = {m.seq for m in self._log.unchanged(one.message for one in encoded)}
            self.add([one for one in encoded if one.message.seq in current])

    def _sentences(self, seqs: Iterable[int]) -> dict[int, bytes]:
        rows = self._db.read(
            f"""SELECT seq, sentence_vectors.vectors FROM sentence_vectors
                    JOIN search_vectors USING (seq) WHERE +encoder = ? AND seq IN {EACH}""",
            (self.space, each(seqs)),
        )
        return {row["seq"]: row["vectors"] for row in rows}

    def _firsts(self, codes: Iterable[bytes]) -> Rows:
        """Where the vectors of each begin, once all are joined."""
        return firsts_of(np.fromiter(map(len, codes), np.intp) // self.width)

    def _decoded(self, codes: bytes) -> Vectors:
        return np.frombuffer(codes, np.int8).reshape(-1, self._encoder.width).astype(np.float32)


def _with_progress(batches: Sequence[int], messages: int) -> Iterable[int]:
    from rich.console import Console
    from rich.progress import track

    return track(batches, f"Re-encoding {messages:,} memories", console=Console(stderr=True))
