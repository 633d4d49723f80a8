"""An array that grows at its end."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Column:
    """Spare room is never written, so it takes no resident memory."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self._room = np.empty((0, *shape), dtype)
        self.values: NDArray[Any] = self._room

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, values: ArrayLike) -> None:
        more = np.asarray(values, self._room.dtype)
        used, needed = len(self), len(self) + len(more)
        if needed > len(self._room):
            self._room = np.empty((2 * needed, *self._room.shape[1:]), self._room.dtype)
            self._room[:used] = self.values
        self._room[used:needed] = more
        self.values = self._room[:needed]


def best(scores: NDArray[Any], count: int) -> Rows:
    """Where the highest positive scores are, highest first. Of two equals, the later wins."""
    if len(scores) > 16 * count:
        # The best of a sample set a bar that few pass, which is cheaper than a full partition.
        bar = np.partition(scores[::8], -count)[-count]
        rows = np.flatnonzero(scores >= bar if bar > 0 else scores > 0)
    else:
        rows = np.flatnonzero(scores > 0)
    if len(rows) > count:
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    return rows[np.argsort(scores[rows], kind="stable")[::-1][:count]]
