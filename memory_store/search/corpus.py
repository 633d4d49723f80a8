"""The index as it lies in memory: a row for each message, and arrays to rank them with."""

import sqlite3
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Column, Floats, Mask, Rows, best
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.matrix import Codes, Matrix, matrices
from nca.memory_store.search.postings import Postings
from nca.memory_store.search.segment import EVENT, NONE, PLACE, Segment, firsts_of, unpacked_vectors
from nca.memory_store.search.sessions import Sessions
from nca.memory_store.search.signs import Signs, signs_of
from nca.memory_store.text.words import fold

NEAREST = 256
FETCHED_AT_ONCE = 1024

# From some `seq`s to their rows of stored vectors.
Fetch = Callable[[list[int]], Sequence[sqlite3.Row]]


class Compared(NamedTuple):
    """The passages of some rows, each with its cosine. Those of a row begin at its `firsts`."""

    passages: Rows
    firsts: Rows
    cosines: Floats

    def by_message(self, scores: Floats) -> Floats:
        """A message scores what its best passage does."""
        return (
            scores if len(scores) == len(self.firsts) else np.maximum.reduceat(scores, self.firsts)
        )


class Corpus:
    """It only grows. When a message is removed, the index builds a new one.

    Whole vectors are read from the file as they are first needed. Among more than `exact_up_to`
    messages, their signs choose which.
    """

    def __init__(self, width: int, fetch: Fetch, exact_up_to: int, room: int) -> None:
        self.exact_up_to = exact_up_to
        self.seq = Column(np.int64, room=room)
        self.said_at = Column(np.float64, room=room)
        self.utc_offset = Column(np.int32, room=room)
        self.by_user = Column(np.bool_, room=room)
        self.by_tool = Column(np.bool_, room=room)
        self.speaker = Column(np.int32, room=room)
        self.speakers: dict[str, int] = {}
        self.speakers_called: dict[str, list[str]] = {}
        self.sessions = Sessions(room)
        self.words = Column(np.float32, room=room)
        self.new_words = Column(np.float32, room=room)
        self.names = Column(np.float32, room=room)
        self.asks = Column(np.float32, room=room)
        self.tells = Column(np.float32, room=room)
        self.dated = Column(np.bool_, room=room)
        self.events = Column(EVENT)
        self.event_row = Column(np.intp)

        self.first_passage = Column(np.intp, room=room)
        self.places = Column(PLACE, room=room)
        self.owner = Column(np.int32, room=room)
        self.postings = Postings(room)

        self._width = width
        self._fetch = fetch
        self._passage_count = Column(np.int32, room=room)
        self._continued = Column(np.intp)
        self._row_of_seq = Column(np.int32, room=room)
        self._encoded = Column(np.bool_, room=room)
        self._signs = Signs(width, room)

    def __len__(self) -> int:
        return len(self.seq)

    def rows(self, seqs: Iterable[int]) -> Rows:
        """NONE for a message that is not here."""
        wanted = np.fromiter(seqs, np.intp)
        rows = np.full(len(wanted), NONE)
        known = wanted < len(self._row_of_seq)
        rows[known] = self._row_of_seq.values[wanted[known]]
        return rows

    def by_message(self, scores: NDArray[Any]) -> NDArray[Any]:
        """From a score for every passage, each message's best."""
        top = scores.take(self.first_passage.values)
        later = self._continued.values
        np.maximum.at(top, self.owner.values[later], scores[later])
        return top

    def is_encoded(self, rows: Rows) -> Mask:
        encoded: Mask = self._encoded.values[self.first_passage.values[rows]]
        return encoded

    def vectors(self, passages: Rows) -> Vectors:
        """Zeros for a passage that has none."""
        matrix, rows = self._matrix_with(passages)
        vectors = np.zeros((len(rows), self._width), np.float32)
        vectors[rows != NONE] = matrix.vectors(rows[rows != NONE])
        return vectors

    def compared(self, rows: Rows, queries: Vectors | None) -> Compared:
        """With the nearest of the queries. A passage that has no vector gets 0."""
        counts = self._passage_count.values[rows]
        firsts = firsts_of(counts)
        passages = np.arange(counts.sum()) + (self.first_passage.values[rows] - firsts).repeat(
            counts
        )
        cosines = np.zeros(len(passages), np.float32)
        if queries is not None:
            matrix, vectors = self._matrix_with(passages)
            cosines[vectors != NONE] = matrix.cosines(vectors[vectors != NONE], queries)
        return Compared(passages, firsts, cosines)

    def agreement(self, queries: Vectors) -> NDArray[np.int16]:
        """For every passage, a count that rises with its cosine. 0 where it has no vector."""
        agreement = self._signs.agreement(queries)
        agreement *= self._encoded.values
        return agreement

    def nearest(self, queries: Vectors, among: Mask) -> tuple[Rows, Floats]:
        """Rows in order, with their cosines: all of them if few, or else the likeliest."""
        if np.count_nonzero(among) <= self.exact_up_to:
            rows = np.flatnonzero(among)
        else:
            rows = np.sort(best(self.by_message(self.agreement(queries)), NEAREST, among))
        compared = self.compared(rows, queries)
        return rows, compared.by_message(compared.cosines)

    def extend(self, segment: Segment) -> None:
        messages, first_row = segment.messages, len(self)
        rows = np.arange(first_row, first_row + len(messages))
        as_stored = {
            "seq": self.seq,
            "said_at": self.said_at,
            "utc_offset": self.utc_offset,
            "by_user": self.by_user,
            "by_tool": self.by_tool,
            "words": self.words,
            "names": self.names,
            "asks": self.asks,
            "tells": self.tells,
            "passages": self._passage_count,
        }
        for name, column in as_stored.items():
            column.extend(messages[name])
        seqs = self.seq.values[first_row:]
        self._row_of_seq.fill(max(0, int(seqs.max()) + 1 - len(self._row_of_seq)), NONE)
        self._row_of_seq.values[seqs] = rows
        speakers = np.array([*map(self._speaker, segment.speakers), NONE])
        self.speaker.extend(speakers[messages["speaker"]])
        self.sessions.extend(segment, self.said_at.values)
        self.events.extend(segment.events)
        self.event_row.extend(dated := self._row_of_seq.values[segment.events["seq"]])
        self.dated.fill(len(rows), False)
        self.dated.values[dated] = True
        self._add_passages(rows, segment)

    def add_vectors(self, stored: Sequence[sqlite3.Row]) -> None:
        """Of messages that were encoded after they came here."""
        passages, codes = self._placed(stored)
        if matrices.get(self):
            (matrix := self._matrix()).add(passages, codes)
            matrices.keep(self, matrix, codes.nbytes)
        self._encoded.values[passages] = True
        self._signs.put(passages, signs_of(codes))

    def _add_passages(self, rows: Rows, segment: Segment) -> None:
        counts, places = self._passage_count.values[rows[0] :], segment.places
        self.first_passage.extend(len(self.places) + firsts_of(counts))
        self._continued.extend(len(self.places) + np.flatnonzero(places["start"]))
        self.places.extend(places)
        self.owner.extend(rows.repeat(counts))
        self._encoded.extend(segment.encoded)
        self._signs.extend(segment.signs)
        first_uses = self.owner.values[self.postings.extend(segment.run, places["words"])]
        self.new_words.extend(np.bincount(first_uses - rows[0], minlength=len(rows)))

    def _matrix(self) -> Matrix:
        matrix = matrices.get(self) or Matrix(self._width)
        matrix.row_of.fill(len(self.places) - len(matrix.row_of), NONE)
        return matrix

    def _matrix_with(self, passages: Rows) -> tuple[Matrix, Rows]:
        """And where each lies in it, or NONE."""
        matrix = self._matrix()
        is_missing = (matrix.row_of.values[passages] == NONE) & self._encoded.values[passages]
        if is_missing.any():
            seqs = self.seq.values[np.unique(self.owner.values[passages[is_missing]])].tolist()
            for start in range(0, len(seqs), FETCHED_AT_ONCE):
                matrix.add(*self._placed(self._fetch(seqs[start : start + FETCHED_AT_ONCE])))
            matrices.keep(self, matrix, len(seqs) * self._width)
        return matrix, matrix.row_of.values[passages]

    def _placed(self, stored: Sequence[sqlite3.Row]) -> tuple[Rows, Codes]:
        """The passage of each vector, less those of messages that are not here."""
        seqs, numbers, codes = unpacked_vectors(stored, self._width)
        known = (rows := self.rows(seqs)) != NONE
        return self.first_passage.values[rows[known]] + numbers[known], codes[known]

    def _speaker(self, name: str) -> int:
        if name not in self.speakers:
            self.speakers[name] = len(self.speakers)
            self.speakers_called.setdefault(first_name(name), []).append(name)
        return self.speakers[name]


def first_name(name: str) -> str:
    return fold((name.split() or [name])[0])
