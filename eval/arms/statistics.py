"""Means and paired differences over questions. None is a failure, which is never a score."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Self

import numpy as np

from nca.memory_store.records import Record

Scores = Sequence[float | None]

RESAMPLES = 4000


class Interval(Record):
    """A mean and its 95% bootstrap interval, which one question alone does not have."""

    count: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, scores: Iterable[float | None], seed: int) -> Self:
        values = np.array([score for score in scores if score is not None])
        if len(values) < 2:
            return cls(count=len(values), mean=mean(values))
        drawn = np.random.default_rng(seed).choice(values, (RESAMPLES, len(values)))
        low, high = np.percentile(drawn.mean(axis=1), [2.5, 97.5])
        return cls(count=len(values), mean=values.mean(), low=low, high=high)

    def shown(self, sign: str = "", decimals: int = 3) -> str:
        mean, low, high = (f"{v or 0:{sign}.{decimals}f}" for v in (self.mean, self.low, self.high))
        return "" if not self.count else mean if self.low is None else f"{mean} [{low}, {high}]"


class Comparison(Record):
    """From NCA's side. The four counts add up to the questions asked."""

    baseline: str
    wins: int
    ties: int
    losses: int
    failed: int

    @classmethod
    def of(cls, baseline: str, margins: Scores) -> Self:
        wins, ties, losses, failed = map(signs(margins).count, (1, 0, -1, None))
        return cls(baseline=baseline, wins=wins, ties=ties, losses=losses, failed=failed)


def signs(margins: Scores) -> list[float | None]:
    return [None if margin is None else float(np.sign(round(margin, 9))) for margin in margins]


def differences(ours: Scores, theirs: Scores) -> list[float | None]:
    return [None if a is None or b is None else a - b for a, b in zip(ours, theirs, strict=True)]


def mean(scores: Iterable[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return fmean(known) if known else None
