"""Which passages hold each word, scored by BM25."""

from collections.abc import Sequence
from math import log
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Column, Floats, Rows
from nca.memory_store.search.entries import TERM

SATURATION = 0.9
LENGTH_PENALTY = 0.4
# Short runs are merged up to this many postings, so that a search has few to look in.
MERGED_UP_TO = 1 << 15
END = np.dtype("<u4")

_HALF = np.uint64(32)


def rarity(holders: int, total: int) -> float:
    return log(1 + (total - holders + 0.5) / (holders + 0.5))


def holder_type(passages: int) -> np.dtype[Any]:
    return np.dtype("<u2" if passages <= 1 << 16 else "<u4")


class Run(NamedTuple):
    """The words of some passages in a row, which it numbers from 0.

    `terms` are sorted hashes. The holders of each stand between two of `edges`, once for each use.
    """

    terms: NDArray[np.uint32]
    edges: NDArray[np.uint32]
    holders: NDArray[np.unsignedinteger]

    @classmethod
    def of(cls, terms: NDArray[np.uint32], lengths: NDArray[np.int32]) -> Self:
        """From each passage's words in turn, and how many it has."""
        numbers = np.repeat(np.arange(len(lengths), dtype=np.uint64), lengths)
        return cls._from(terms.astype(np.uint64) << _HALF | numbers, len(lengths))

    def joined(self, later: "Run", own: int, passages: int) -> "Run":
        """This one covers the first `own` of so many passages."""
        return self._from(np.concatenate((self._keys(), later._keys() + np.uint64(own))), passages)

    @classmethod
    def _from(cls, keys: NDArray[np.uint64], passages: int) -> Self:
        keys.sort()
        terms = (keys >> _HALF).astype(TERM)
        is_edge = np.ones(len(keys) + 1, np.bool_)
        is_edge[1:-1] = terms[1:] != terms[:-1]
        edges = np.flatnonzero(is_edge)
        return cls(terms[edges[:-1]], edges.astype(END), keys.astype(holder_type(passages)))

    def _keys(self) -> NDArray[np.uint64]:
        keys = np.repeat(self.terms.astype(np.uint64) << _HALF, np.diff(self.edges))
        return np.asarray(keys | self.holders, np.uint64)


class Postings:
    def __init__(self, room: int = 0) -> None:
        # Each run with the number of its first passage.
        self._runs: list[tuple[Run, int]] = []
        self._vocabulary = np.empty(0, TERM)
        self._lengths = Column(np.float32, room=room)
        self._total = 0

    def __len__(self) -> int:
        return len(self._lengths)

    def extend(self, run: Run, lengths: NDArray[np.int32]) -> Rows:
        """Add passages, and return the first to hold each word that is new."""
        first = len(self)
        self._lengths.extend(lengths)
        if not len(run.holders):
            return np.empty(0, np.intp)
        self._total += len(run.holders)
        places = self._vocabulary.searchsorted(run.terms)
        is_new = places == len(self._vocabulary)
        is_new[~is_new] = self._vocabulary[places[~is_new]] != run.terms[~is_new]
        if is_new.any():
            self._vocabulary = np.insert(self._vocabulary, places[is_new], run.terms[is_new])
        coined: Rows = first + run.holders[run.edges[:-1][is_new]].astype(np.intp)
        while self._runs and _are_merged(self._runs[-1][0], run):
            earlier, start = self._runs.pop()
            run, first = earlier.joined(run, first - start, len(self) - start), start
        self._runs.append((run, first))
        return coined

    def matches(self, terms: Sequence[int]) -> list[tuple[Rows, Floats]]:
        """The passages that hold each word, and how fully: 1 for once in one of usual length."""
        wanted = np.array(terms, TERM)
        pieces: list[list[NDArray[Any]]] = [[] for _ in terms]
        for run, _ in self._runs:
            starts = run.edges[run.terms.searchsorted(wanted)].tolist()
            ends = run.edges[run.terms.searchsorted(wanted, "right")].tolist()
            for own, start, end in zip(pieces, starts, ends, strict=True):
                own.append(run.holders[start:end])
        firsts = np.array([first for _, first in self._runs], np.intp)
        return [self._scored(own, firsts) for own in pieces]

    def _scored(self, pieces: list[NDArray[Any]], firsts: Rows) -> tuple[Rows, Floats]:
        if not any(sizes := list(map(len, pieces))):
            return np.empty(0, np.intp), np.empty(0, np.float32)
        uses = firsts.repeat(sizes) + np.concatenate(pieces)
        edges = np.concatenate(([True], uses[1:] != uses[:-1], [True])).nonzero()[0]
        passages = uses[edges[:-1]]
        counts = (edges[1:] - edges[:-1]).astype(np.float32)
        usual = self._total / len(self)
        damping = SATURATION * (
            1 - LENGTH_PENALTY + LENGTH_PENALTY / usual * self._lengths.values[passages]
        )
        return passages, counts * (SATURATION + 1) / (counts + damping)


def _are_merged(earlier: Run, later: Run) -> bool:
    """Only with one of like length, so that no posting is sorted more than a few times."""
    own, more = len(earlier.holders), len(later.holders)
    return own <= 8 * more and own + more <= MERGED_UP_TO
