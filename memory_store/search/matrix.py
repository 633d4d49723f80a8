"""Vectors at a byte a dimension: a quarter of the memory, and cosines right to about 0.001."""

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Column, Floats, Rows
from nca.memory_store.search.encoder import Vectors, unit

Codes = NDArray[np.int8]

# A block this size is still in the processor's cache when its product is taken.
BLOCK_ROWS = 256


def quantised(vectors: Vectors) -> Codes:
    peaks = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-12)
    return np.asarray(np.rint(vectors * (127 / peaks)), np.int8)


class Matrix:
    def __init__(self, width: int) -> None:
        self._codes = Column(np.int8, width)
        self._scales = Column(np.float32)

    def __len__(self) -> int:
        return len(self._codes)

    def extend(self, codes: Codes) -> None:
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
