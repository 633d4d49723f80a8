"""Groups of like vectors, by average linkage, in time that grows in step with their number."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.encoder import Vectors, unit

Members = NDArray[np.intp]

# The most vectors that are all compared with each other.
CELL = 2000
SPLITTING_ROUNDS = 4
# The mean of a few vectors is mostly those vectors, so it is trusted only as they grow in number.
MEAN_PRIOR = 100
# How near a group's centre a row must be to join it, in multiples of the likeness asked for: a
# stray, and a row that is in another group as well.
STRAY_LIKENESS = 1.15
SHARED_LIKENESS = 1.75


def centred(vectors: Vectors) -> Vectors:
    """Without what all of one person's messages share, such as their manner."""
    return unit(vectors - vectors.sum(axis=0) / (len(vectors) + MEAN_PRIOR))


def groups(vectors: Vectors, likeness: float) -> list[Members]:
    """Rows of unit vectors, in groups of two or more whose mean cosine reaches `likeness`.

    Those near a group's centre are then added to it, so groups may overlap.
    """
    found: list[Members] = []
    for cell in _cells(vectors, np.arange(len(vectors))):
        inside = vectors[cell]
        linked = _linked(inside, [np.array([row]) for row in range(len(cell))], likeness)
        found += [cell[group] for group in _widened(inside, linked, likeness)]
    if len(vectors) <= CELL:
        return found
    # A group that lay on the border between cells was cut in two.
    return _linked(vectors, sorted(found, key=len, reverse=True)[:CELL], likeness)


def _cells(vectors: Vectors, rows: Members) -> Iterator[Members]:
    """Halves the rows along the line on which they differ most, until each part is small."""
    if len(rows) <= CELL:
        yield rows
        return
    sample = vectors[rows[:: len(rows) // CELL]]
    sample = sample - sample.mean(axis=0)
    direction = sample[0]
    for _ in range(SPLITTING_ROUNDS):
        direction = unit((sample @ direction) @ sample)
    for half in np.array_split(rows[np.argsort((vectors @ direction)[rows])], 2):
        yield from _cells(vectors, half)


def _linked(vectors: Vectors, open_groups: list[Members], likeness: float) -> list[Members]:
    """The mean cosine between two groups is the product of their means.

    Merging never brings a group nearer to a third than both its halves were, so every pair of
    mutual nearest neighbours can merge in the same round.
    """
    closed: list[Members] = []
    means = np.array([vectors[group].mean(axis=0) for group in open_groups])
    while len(open_groups) > 1:
        cosines = means @ means.T
        np.fill_diagonal(cosines, -1)
        nearest, best = cosines.argmax(axis=1).tolist(), cosines.max(axis=1).tolist()
        merged, merged_means = [], []
        for row, other in enumerate(nearest):
            if best[row] < likeness:
                closed.append(open_groups[row])
            elif nearest[other] != row:
                merged.append(open_groups[row])
                merged_means.append(means[row])
            elif row < other:
                merged.append(np.union1d(open_groups[row], open_groups[other]))
                merged_means.append(vectors[merged[-1]].mean(axis=0))
        if len(merged) == len(open_groups):  # rounding has made a ring of nearest neighbours
            break
        open_groups, means = merged, np.array(merged_means)
    return closed + open_groups


def _widened(vectors: Vectors, linked: list[Members], likeness: float) -> list[Members]:
    """A trace can belong with what several others share, though it is like none of them alone."""
    if not (found := [group for group in linked if len(group) > 1]):
        return []
    cosines = unit(np.array([vectors[group].sum(axis=0) for group in found])) @ vectors.T
    joins = cosines >= SHARED_LIKENESS * likeness
    for (stray,) in (group for group in linked if len(group) == 1):
        home = cosines[:, stray].argmax()
        joins[home, stray] |= cosines[home, stray] >= STRAY_LIKENESS * likeness
    return [np.union1d(group, np.flatnonzero(row)) for group, row in zip(found, joins, strict=True)]
