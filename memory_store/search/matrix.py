"""Vectors at a byte a dimension: a quarter of the memory, and cosines right to about 0.001."""

import random
import threading
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Column, Floats, Rows
from nca.memory_store.search.encoder import Vectors, unit

Codes = NDArray[np.int8]

# A block this size is still in the processor's cache when its product is taken.
BLOCK_ROWS = 256
CHECKS_PER_BUDGET = 64


def quantised(vectors: Vectors) -> Codes:
    peaks = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / peaks)), np.int8)


class Matrix:
    """The vectors of some of a corpus's passages. `row_of` is NONE for the others."""

    def __init__(self, width: int) -> None:
        self.row_of = Column(np.int32)
        self._codes = Column(np.int8, width)
        self._scales = Column(np.float32)

    @property
    def size(self) -> int:
        return self._codes.values.nbytes + self.row_of.values.nbytes

    def add(self, passages: Rows, codes: Codes) -> None:
        self.row_of.values[passages] = len(self._codes) + np.arange(len(passages))
        self._codes.extend(codes)
        whole = codes.astype(np.float32)
        self._scales.extend(1 / np.maximum(np.sqrt(np.vecdot(whole, whole)), 1))

    def vectors(self, rows: Rows) -> Vectors:
        return unit(self._codes.values[rows].astype(np.float32))

    def cosines(self, rows: Rows, queries: Vectors) -> Floats:
        """For each of the rows, the cosine of the query nearest to it."""
        products = np.empty((len(queries), len(rows)), np.float32)
        for start in range(0, len(rows), BLOCK_ROWS):
            block = self._codes.values.take(rows[start : start + BLOCK_ROWS], 0).astype(np.float32)
            for query, own in zip(queries, products, strict=True):
                np.dot(block, query, out=own[start : start + BLOCK_ROWS])
        cosines: Floats = products.max(axis=0) * self._scales.values[rows]
        return cosines


class MatrixCache:
    """Keeps matrices alive within a budget. A corpus whose own is dropped reads them again."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._kept: WeakKeyDictionary[object, Matrix] = WeakKeyDictionary()
        self._lock = threading.Lock()
        self._unchecked = 0

    def get(self, owner: object) -> Matrix | None:
        return self._kept.get(owner)

    def keep(self, owner: object, matrix: Matrix, grown: int) -> None:
        """Call when it has grown by so many bytes. It stays even if it is over the budget alone."""
        with self._lock:
            self._unchecked += grown
            if self._unchecked < self.most_bytes // CHECKS_PER_BUDGET:
                self._kept[owner] = matrix
                return
            self._unchecked = 0
            self._kept.pop(owner, None)
            others = list(self._kept.items())
            self._kept[owner] = matrix
            excess = matrix.size + sum(other.size for _, other in others) - self.most_bytes
            # At random: where users take turns, the one that has waited longest is needed next.
            while excess > 0 and others:
                other_owner, other = others.pop(random.randrange(len(others)))
                del self._kept[other_owner]
                excess -= other.size


# For all the memories that a process has open.
matrices = MatrixCache(16 << 20)
