"""Vectors at a bit a dimension: enough to tell which few of a million are worth comparing."""

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Column, Rows
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.matrix import Codes

WORD = np.dtype("<u8")
# The dimensions in which a query is weakest add more noise than they tell.
IGNORED_SHARE = 0.45
# A block this size stays in the processor's cache from step to step.
BLOCK = 1 << 15

Bits = NDArray[np.uint64]


def words_for(width: int) -> int:
    return -(-width // 64)


def signs_of(vectors: Codes | Vectors) -> Bits:
    """A row of words for each vector."""
    return _packed(vectors > 0)


def _packed(flags: NDArray[np.bool_]) -> Bits:
    packed = np.zeros((len(flags), words_for(flags.shape[1]) * WORD.itemsize), np.uint8)
    packed[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1)
    return packed.view(WORD)


class Signs:
    """Each word lies in an array of its own, since numpy is quick only along one."""

    def __init__(self, width: int, room: int) -> None:
        self._words = [Column(WORD, room=room) for _ in range(words_for(width))]

    def extend(self, signs: Bits) -> None:
        for column, words in zip(self._words, signs.T, strict=True):
            column.extend(words)

    def put(self, places: Rows, signs: Bits) -> None:
        for column, words in zip(self._words, signs.T, strict=True):
            column.values[places] = words

    def agreement(self, queries: Vectors) -> NDArray[np.int16]:
        """For each vector, in how many dimensions it agrees with the query that suits it best."""
        strengths = np.abs(queries)
        ignored = int(IGNORED_SHARE * queries.shape[1])
        heeded = _packed(strengths >= np.sort(strengths, axis=1)[:, ignored, None])
        opposites = ~signs_of(queries)
        most = np.zeros(len(self._words[0]), np.int16)
        for start in range(0, len(most), BLOCK):
            block = most[start : start + BLOCK]
            same, counts = np.empty(len(block), WORD), np.empty(len(block), np.uint8)
            for opposite, mask in zip(opposites, heeded, strict=True):
                total = np.zeros_like(block)
                for word, column in enumerate(self._words):
                    np.bitwise_xor(column.values[start : start + BLOCK], opposite[word], out=same)
                    same &= mask[word]
                    total += np.bitwise_count(same, out=counts)
                np.maximum(block, total, out=block)
        return most
