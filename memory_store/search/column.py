"""An array that grows at its end, and what ranking does with arrays."""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


class Column:
    """Spare room is never written, so it takes no resident memory."""

    def __init__(self, dtype: DTypeLike, *shape: int, room: int = 0) -> None:
        self._room = np.empty((room, *shape), dtype)
        self.values: NDArray[Any] = self._room[:0]

    def __len__(self) -> int:
        return len(self.values)

    def extend(self, values: NDArray[Any]) -> None:
        self.fill(len(values), values)

    def fill(self, count: int, values: ArrayLike) -> None:
        """Adds so many items, for which one value may stand."""
        used, needed = len(self.values), len(self.values) + count
        if needed > len(self._room):
            self._room = np.empty(
                (needed + needed // 4 + 16, *self._room.shape[1:]), self._room.dtype
            )
            self._room[:used] = self.values
        self._room[used:needed] = values
        self.values = self._room[:needed]


def best(scores: NDArray[Any], count: int, among: Mask | None = None) -> Rows:
    """Where the highest positive scores are, highest first. Of two equals, the later wins."""
    bar = 0
    if len(scores) > 16 * count:
        # The best of a sample set a bar that few pass, which is cheaper than a full partition.
        stride = max(8, isqrt(len(scores) // count)) | 1
        sample = scores[::stride] if among is None else scores[::stride] * among[::stride]
        bar = np.partition(sample, -count)[-count]
    passes = scores >= bar if bar > 0 else scores > 0
    rows = np.flatnonzero(passes if among is None else passes & among)
    if len(rows) > count:
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    return rows[np.argsort(scores[rows], kind="stable")[::-1][:count]]


def looked_up(rows: Rows, values: Floats, wanted: Rows) -> Floats:
    """The value of each wanted row, or 0 if it is not among `rows`, which are in order."""
    if not len(rows):
        return np.zeros(wanted.shape, np.float32)
    places = rows.searchsorted(wanted)
    found: Floats = values.take(places, mode="clip") * (rows.take(places, mode="clip") == wanted)
    return found


def scaled(scores: Floats, credence: Floats | float = 1.0) -> Floats:
    """So that the best is 1."""
    top = float((scores * credence).max(initial=0))
    return np.minimum(scores / top, 1) if top > 0 else scores
