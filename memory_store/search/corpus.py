"""The index as it lies in memory: a row for each message, and arrays to rank them with."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from nca.memory_store.search.column import Column, Floats, Rows
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.entries import PASSAGE, TERM
from nca.memory_store.search.matrix import Matrix
from nca.memory_store.search.postings import Postings
from nca.memory_store.text.words import fold

# After a silence this long, a message no longer answers the one before it.
SESSION_GAP_SECONDS = 3 * 3600
NONE = -1
NUMBER = np.dtype("<i4")


class Corpus:
    """It only grows. When a message is removed, the index builds a new one."""

    def __init__(self, width: int) -> None:
        self.seq = Column(np.int64)
        self.said_at = Column(np.float64)
        self.utc_offset = Column(np.int32)
        self.by_user = Column(np.bool_)
        self.by_tool = Column(np.bool_)
        self.speaker = Column(np.int32)
        self.speakers: dict[str, int] = {}
        self.speakers_called: dict[str, list[str]] = {}
        # A session is a run of one conversation with no long silence. Then the rows on either
        # side within it.
        self.session = Column(np.intp)
        self.previous = Column(np.intp)
        self.next = Column(np.intp)
        self.sessions = 0
        self.words = Column(np.float32)
        self.new_words = Column(np.float32)
        self.names = Column(np.float32)
        self.asks = Column(np.float32)
        self.tells = Column(np.float32)

        self.first_passage = Column(np.intp)
        self.passages = Column(PASSAGE)
        self.owner = Column(np.intp)
        self.postings = Postings()
        self.matrix = Matrix(width)
        self.vector_of = Column(np.intp)

        self.dated = Column(np.bool_)
        self.event_row = Column(np.intp)
        self.event_start = Column(np.float64)
        self.event_end = Column(np.float64)

        self._width = width
        self._row_of_seq = Column(np.intp)
        self._position = Column(np.int64)
        self._earlier = Column(np.intp)
        self._latest: dict[str, int] = {}
        self._continued = Column(np.intp)

    def __len__(self) -> int:
        return len(self.seq)

    def rows(self, seqs: Iterable[int]) -> Rows:
        """NONE for a message that is not here."""
        wanted = np.fromiter(seqs, np.intp)
        rows = np.full(len(wanted), NONE)
        known = wanted < len(self._row_of_seq)
        rows[known] = self._row_of_seq.values[wanted[known]]
        return rows

    def spread(self, by_seq: Mapping[int, float]) -> Floats:
        """One value for each row: 0 where none is given."""
        values = np.zeros(len(self) + 1, np.float32)
        values[self.rows(by_seq)] = list(by_seq.values())
        return values[:NONE]

    def best_passages(self, rows: Rows, score: Callable[[slice], Floats]) -> Rows:
        """For each row, the passage that scores highest among its own."""
        firsts = self.first_passage.values
        chosen: Rows = firsts[rows]
        ends = np.where(
            rows + 1 < len(self), firsts.take(rows + 1, mode="clip"), len(self.passages)
        )
        for place in np.flatnonzero(ends - chosen > 1).tolist():
            chosen[place] += score(slice(chosen[place], ends[place])).argmax()
        return chosen

    def vectors(self, passages: Rows) -> Vectors:
        """Zeros for a passage that has none."""
        rows = self.vector_of.values[passages]
        vectors = np.zeros((len(rows), self._width), np.float32)
        vectors[rows != NONE] = self.matrix.vectors(rows[rows != NONE])
        return vectors

    def cosines(self, queries: Vectors) -> Floats:
        """One for each passage: 0 where it has no vector."""
        return gather(self.matrix.cosines(queries), self.vector_of.values)

    def by_message(self, scores: Floats) -> Floats:
        """A message scores what its best passage does."""
        top: Floats = scores[self.first_passage.values]
        later = self._continued.values
        np.maximum.at(top, self.owner.values[later], scores[later])
        return top

    def add_entries(self, entries: Sequence[sqlite3.Row]) -> None:
        rows = np.arange(len(self), len(self) + len(entries))
        self._add_passages(rows, entries)
        self.seq.extend(seqs := [entry["seq"] for entry in entries])
        self._row_of_seq.extend(np.full(max(0, max(seqs) + 1 - len(self._row_of_seq)), NONE))
        self._row_of_seq.values[seqs] = rows
        self.said_at.extend([entry["said_at"] for entry in entries])
        self.utc_offset.extend([entry["utc_offset"] for entry in entries])
        self.by_user.extend([entry["role"] == "user" for entry in entries])
        self.by_tool.extend([entry["role"] == "tool" for entry in entries])
        # A tool named "weather" is nobody whom a question could be about.
        speakers = (None if entry["role"] == "tool" else entry["speaker"] for entry in entries)
        self.speaker.extend(list(map(self._speaker, speakers)))
        self.dated.extend(np.zeros(len(entries)))
        self._position.extend([entry["position"] for entry in entries])
        for links in (self.session, self.previous, self.next, self._earlier):
            links.extend(np.full(len(entries), NONE))
        for row, entry in zip(rows.tolist(), entries, strict=True):
            self._link(row, entry["conversation"])

    def add_vectors(self, stored: Sequence[sqlite3.Row]) -> None:
        numbers = np.frombuffer(b"".join(row["numbers"] for row in stored), NUMBER)
        codes = np.frombuffer(b"".join(row["vectors"] for row in stored), np.int8)
        counts = [len(row["numbers"]) // NUMBER.itemsize for row in stored]
        rows = np.repeat(self.rows(row["seq"] for row in stored), counts)
        known = rows != NONE
        passages = self.first_passage.values[rows[known]] + numbers[known]
        self.vector_of.values[passages] = len(self.matrix) + np.arange(len(passages))
        self.matrix.extend(codes.reshape(-1, self._width)[known])

    def add_events(self, events: Sequence[sqlite3.Row]) -> None:
        self.event_row.extend(rows := self.rows(event["seq"] for event in events))
        self.dated.values[rows] = True
        self.event_start.extend([event["starts_at"] for event in events])
        self.event_end.extend([event["ends_at"] for event in events])

    def _add_passages(self, rows: Rows, entries: Sequence[sqlite3.Row]) -> None:
        passages = np.frombuffer(b"".join(entry["passages"] for entry in entries), PASSAGE)
        terms = np.frombuffer(b"".join(entry["terms"] for entry in entries), TERM)
        counts = np.array([len(entry["passages"]) // PASSAGE.itemsize for entry in entries])
        firsts = counts.cumsum() - counts
        self.first_passage.extend(len(self.passages) + firsts)
        self._continued.extend(len(self.passages) + np.flatnonzero(passages["start"]))
        self.passages.extend(passages)
        self.owner.extend(np.repeat(rows, counts))
        self.vector_of.extend(np.full(len(passages), NONE))
        first_uses = self.owner.values[self.postings.extend(terms, passages["words"])]
        self.new_words.extend(np.bincount(first_uses - rows[0], minlength=len(rows)))
        self.words.extend(np.add.reduceat(passages["words"], firsts))
        self.names.extend(np.add.reduceat(passages["names"], firsts))
        sizes = passages["end"] - passages["start"]
        for name, column in (("asks", self.asks), ("tells", self.tells)):
            covered = np.add.reduceat(passages[name] * sizes, firsts)
            column.extend(covered / np.add.reduceat(sizes, firsts))

    def _speaker(self, name: str | None) -> int:
        if name is None:
            return NONE
        if name not in self.speakers:
            self.speakers[name] = len(self.speakers)
            self.speakers_called.setdefault(first_name(name), []).append(name)
        return self.speakers[name]

    def _link(self, row: int, conversation: str) -> None:
        position, earlier = self._position.values, self._earlier.values
        before, after = self._latest.get(conversation, NONE), NONE
        # An edited message comes back later than its place.
        while before != NONE and position[before] > position[row]:
            before, after = earlier[before], before
        earlier[row] = before
        if after == NONE:
            self._latest[conversation] = row
        else:
            earlier[after] = row
        session = NONE
        if self._adjoins(row, after):
            self.next.values[row], self.previous.values[after] = after, row
            session = self.session.values[after]
        if self._adjoins(row, before):
            self.previous.values[row], self.next.values[before] = before, row
            session = self.session.values[before]
        if session == NONE:
            session, self.sessions = self.sessions, self.sessions + 1
        self.session.values[row] = session

    def _adjoins(self, row: int, other: int) -> bool:
        said_at = self.said_at.values
        return other != NONE and abs(said_at[row] - said_at[other]) <= SESSION_GAP_SECONDS


def first_name(name: str) -> str:
    return fold((name.split() or [name])[0])


def gather(scores: Floats, rows: Rows) -> Floats:
    """`scores[rows]`, with 0 for NONE."""
    return np.append(scores, np.float32(0))[rows]
