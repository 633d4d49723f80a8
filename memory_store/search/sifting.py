"""Chooses the few messages of a large memory that ranking is to look at.

It adds up the same signals with the same weights, but takes meaning from the vectors' signs and
makes as few passes over all the rows as it can.
"""

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Rows, best
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.evidence import Evidence
from nca.memory_store.search.matching import match_times, near_in_time, wanted_terms
from nca.memory_store.search.question import Question
from nca.memory_store.search.segment import NONE
from nca.memory_store.settings import Weights

# So many are taken for all their signals, and so many more among questions and replies.
LIKELIEST = 300
LIKELIEST_SECOND_HAND = 30
# So many are taken for their words and meaning alone.
CLOSEST = 60
# So many of the first of each bring the messages around them.
WITH_NEIGHBOURS = 16
# Agreement with a stranger is judged from about so many passages.
SAMPLED = 4000
# Scores are whole numbers, which take half the time of floats. All the weights sum to this.
FULL_SCORE = 30_000

Scores = NDArray[np.int16]


def sifted(
    corpus: Corpus, question: Question, evidence: Evidence, weights: Weights, count: int
) -> Rows:
    """In order, and every row if the memory is small. At least `count` are wanted."""
    if len(corpus) <= corpus.exact_up_to:
        return np.arange(len(corpus))
    if np.count_nonzero(evidence.visible) <= LIKELIEST + count:
        return np.flatnonzero(evidence.visible)
    unit = FULL_SCORE / (sum(value for _, value in weights) or 1)
    points = {name: unit * weight for name, weight in weights}
    scores, visible = _closeness(corpus, evidence, points), evidence.visible
    closest = best(scores, CLOSEST, visible)
    _add_circumstances(scores, corpus, question, evidence, points)
    chosen = [
        closest,
        best(scores, LIKELIEST + 2 * count, visible & evidence.first_hand),
        best(scores, LIKELIEST_SECOND_HAND + count, visible & ~evidence.first_hand),
    ]
    leaders = np.concatenate([rows[:WITH_NEIGHBOURS] for rows in chosen[:2]])
    for links in (corpus.sessions.previous.values, corpus.sessions.next.values):
        beside = links[leaders]
        chosen += [beside, links[beside[beside != NONE]]]
    return np.setdiff1d(np.concatenate(chosen), [NONE]).astype(np.intp)


def _closeness(corpus: Corpus, evidence: Evidence, points: dict[str, float]) -> Scores:
    """Above 0 for every message."""
    if evidence.queries is None:
        scores = np.ones(len(corpus.places), np.int16)
    else:
        scores = corpus.agreement(evidence.queries)
        usual = int(np.median(scores[:: len(scores) // SAMPLED | 1]))
        spread = max(int(scores.max()) - usual, 1)
        np.maximum(scores, usual, out=scores)
        scores -= usual
        scores *= int((points["meaning"] + points["sentence"]) / spread)
        scores += 1
    if (words := evidence.words).top:
        held = np.concatenate([term.passages for term in words.terms])
        # A passage that is listed twice still gains once.
        scores[held] += _whole(words.by_passage[held] * (points["words"] / words.top))
    return corpus.by_message(scores)


def _add_circumstances(
    scores: Scores, corpus: Corpus, question: Question, evidence: Evidence, points: dict[str, float]
) -> None:
    scores += _whole(points["conversation"] * evidence.sessions).take(corpus.sessions.of.values)
    for speaker, share in evidence.speakers.items():
        scores += (corpus.speaker.values == speaker) * np.int16(points["speaker"] * share)
    for name, link in evidence.links.items():
        scores[link.rows] += _whole(points[name] * link.strengths)
    for term in (exact := wanted_terms(evidence.words.terms)):
        scores[term.rows] += int(points["exact"] / len(exact))
    if question.spans:
        times = match_times(corpus, question, rows := near_in_time(corpus, question))
        scores[rows] += _whole(points["said_then"] * times.said_then + points["time"] * times.near)


def _whole(points: NDArray[np.floating]) -> Scores:
    return points.astype(np.int16)
