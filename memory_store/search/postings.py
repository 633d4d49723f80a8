"""Which passages hold each word, scored by BM25."""

from math import log

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Column, Floats, Rows

SATURATION = 0.9
LENGTH_PENALTY = 0.4
# New postings wait in a short sorted run, so that a write does not sort them all again.
RECENT_POSTINGS = 1 << 14

_HALF = np.uint64(32)


def rarity(holders: int, total: int) -> float:
    return log(1 + (total - holders + 0.5) / (holders + 0.5))


class Postings:
    """Each posting is one integer: the word's hash above, the passage's number below."""

    def __init__(self) -> None:
        self._settled = np.empty(0, np.uint64)
        self._recent = np.empty(0, np.uint64)
        self._lengths = Column(np.float32)

    def __len__(self) -> int:
        return len(self._lengths)

    def extend(self, terms: NDArray[np.uint32], lengths: NDArray[np.int32]) -> Rows:
        """Add passages, and return the first to hold each word that is new."""
        numbers = np.arange(len(self), len(self) + len(lengths), dtype=np.uint64)
        keys = np.sort(terms.astype(np.uint64) << _HALF | np.repeat(numbers, lengths))
        firsts = keys[np.unique(keys >> _HALF, return_index=True)[1]]
        for run in (self._settled, self._recent):
            firsts = firsts[run.searchsorted(firsts >> _HALF << _HALF) == run.searchsorted(firsts)]
        self._lengths.extend(lengths)
        self._recent = _merged(self._recent, keys)
        if len(self._recent) > RECENT_POSTINGS:
            self._settled = _merged(self._settled, self._recent)
            self._recent = np.empty(0, np.uint64)
        return firsts.astype(np.uint32).astype(np.intp)

    def matches(self, term: int) -> tuple[Rows, Floats]:
        """The passages that hold a word, and how fully: 1 for once in a passage of usual length."""
        bounds = np.array([term << 32, term << 32 | 0xFFFFFFFF], np.uint64)
        keys = np.concatenate(
            [run[slice(*run.searchsorted(bounds))] for run in (self._settled, self._recent)]
        )
        if not len(keys):
            return np.empty(0, np.intp), np.empty(0, np.float32)
        edges = np.concatenate(([True], keys[1:] != keys[:-1], [True])).nonzero()[0]
        passages = (keys[edges[:-1]] - bounds[0]).astype(np.intp)
        counts = (edges[1:] - edges[:-1]).astype(np.float32)
        usual = (len(self._settled) + len(self._recent)) / len(self)
        damping = SATURATION * (
            1 - LENGTH_PENALTY + LENGTH_PENALTY / usual * self._lengths.values[passages]
        )
        return passages, counts * (SATURATION + 1) / (counts + damping)


def _merged(first: NDArray[np.uint64], second: NDArray[np.uint64]) -> NDArray[np.uint64]:
    # A stable sort merges two sorted runs in one pass.
    return np.sort(np.concatenate((first, second)), kind="stable")
