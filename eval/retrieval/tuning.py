"""Refitting the ranking's weights, and checking them on histories that they were not fitted to."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nca.eval.changes import changed
from nca.eval.datasets import History, Question
from nca.eval.report import Section, Table
from nca.eval.retrieval.arms import NO_FLOOR
from nca.eval.retrieval.trial import LIMITS, remembered, scored, shares
from nca.memory_store.records import Hit
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.settings import MemorySettings, Weights

Numbers = NDArray[np.float64]

SIGNALS = tuple(Weights.model_fields)
CANDIDATES = 100
FOLDS = 5
# Pulls each weight towards 0, so that a signal seen in few questions cannot run away.
RIDGE = 3e-4
NEWTON_STEPS = 12


class Sample(NamedTuple):
    """A question's candidates, and a row of signal strengths for each."""

    question: Question
    ids: list[str | None]
    signals: Numbers


def samples(history: History, settings: MemorySettings, encoder: Encoder) -> list[Sample]:
    """A hit's `why` holds each signal times its weight, so the public recall is enough."""
    weights = settings.search.weights.model_dump()

    def strengths(hit: Hit) -> list[float]:
        return [hit.why.get(name, 0) / (weights[name] or 1) for name in SIGNALS]

    with (
        remembered(history, settings, encoder) as opened,
        opened(changed(settings, NO_FLOOR)) as memory,
    ):
        recalled = [(q, memory.recall(q.text, limit=CANDIDATES, at=q.at)) for q in scored(history)]
    return [
        Sample(
            question,
            [hit.source_id for hit in hits],
            np.array([strengths(hit) for hit in hits]).reshape(-1, len(SIGNALS)),
        )
        for question, hits in recalled
    ]


def fit(training: Iterable[Sample]) -> Numbers:
    """The non-negative weights under which a softmax over candidates best picks the evidence."""
    cases = [
        (one.signals, np.array([id in one.question.evidence for id in one.ids]) / len(evidence))
        for one in training
        if not (evidence := one.question.evidence).isdisjoint(one.ids)
    ]
    weights = np.zeros(len(SIGNALS))
    for _ in range(NEWTON_STEPS if cases else 0):
        slope, curve = 2 * RIDGE * weights, 2 * RIDGE * np.eye(len(SIGNALS))
        for signals, wanted in cases:
            scores = signals @ weights
            odds = np.exp(scores - scores.max())
            chances, share = odds / odds.sum(), wanted.sum() / len(cases)
            centred = signals - chances @ signals
            slope -= wanted @ centred / len(cases)
            curve += share * (centred.T * chances) @ centred
        free = (weights > 0) | (slope < 0)
        step = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        weights[free] = np.maximum(0, weights[free] - step.clip(-1, 1))
    return weights


def cross_validated(by_history: Sequence[Sequence[Sample]], current: Weights) -> Section:
    found: dict[str, list[tuple[float, ...]]] = {"all": []}
    for fold in range(min(FOLDS, len(by_history))):
        weights = fit(s for n, own in enumerate(by_history) if n % FOLDS != fold for s in own)
        for sample in (sample for own in by_history[fold::FOLDS] for sample in own):
            order = np.argsort(-sample.signals @ weights, kind="stable")
            result = shares(sample.question, [sample.ids[place] for place in order])
            for group in ("all", sample.question.category):
                found.setdefault(group, []).append(result)
    refitted = fit(sample for own in by_history for sample in own).tolist()
    held_out = Table(
        title="Recall on held-out histories",
        columns=("category", *(f"at {limit}" for limit in LIMITS)),
        rows=tuple((name, *np.mean(found[name], axis=0).tolist()) for name in sorted(found)),
    )
    fitted = Table(
        title="Weights",
        columns=("signal", "in use", "fitted to this file"),
        rows=tuple(zip(SIGNALS, current.model_dump().values(), refitted, strict=True)),
        decimals=1,
    )
    method = (
        f"Histories are dealt into {FOLDS} folds, and each fold's top {CANDIDATES} candidates are "
        "ranked with weights fitted to the other folds. The floor and salience play no part."
    )
    return Section(title="Cross-validation", tables=(held_out, fitted), method=method)
