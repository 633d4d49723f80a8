"""Chooses the few messages of a large memory that ranking is to look at.

It adds up the same signals with the same weights, but takes meaning from the vectors' signs and
makes as few passes over all the rows as it can.
"""

import numpy as np

from nca.memory_store.search.column import Floats, Rows, best
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.evidence import Evidence
from nca.memory_store.search.matching import match_times, near_in_time, wanted_terms
from nca.memory_store.search.question import Question
from nca.memory_store.search.segment import NONE
from nca.memory_store.settings import Weights

# So many are taken for all their signals, and so many more among questions and replies.
LIKELIEST = 400
LIKELIEST_SECOND_HAND = 60
# So many are taken for their words and meaning alone.
CLOSEST = 100
# So many of the first of each bring the messages around them.
WITH_NEIGHBOURS = 24
# Agreement with a stranger is judged from every so many passages.
STRIDE = 64


def sifted(
    corpus: Corpus, question: Question, evidence: Evidence, weights: Weights, count: int
) -> Rows:
    """In order, and every row if the memory is small. At least `count` are wanted."""
    if len(corpus) <= corpus.exact_up_to:
        return np.arange(len(corpus))
    if np.count_nonzero(evidence.visible) <= LIKELIEST + count:
        return np.flatnonzero(evidence.visible)
    scores = _closeness(corpus, evidence, weights)
    closest = best(scores * evidence.visible, CLOSEST)
    _add_circumstances(scores, corpus, question, evidence, weights)
    chosen = [
        closest,
        best(scores * (evidence.visible & evidence.first_hand), LIKELIEST + 2 * count),
        best(scores * (evidence.visible & ~evidence.first_hand), LIKELIEST_SECOND_HAND + count),
    ]
    leaders = np.concatenate([rows[:WITH_NEIGHBOURS] for rows in chosen[:2]])
    for links in (corpus.sessions.previous.values, corpus.sessions.next.values):
        beside = links[leaders]
        chosen += [beside, links[beside[beside != NONE]]]
    return np.setdiff1d(np.concatenate(chosen), [NONE]).astype(np.intp)


def _closeness(corpus: Corpus, evidence: Evidence, weights: Weights) -> Floats:
    """Above 0 for every message."""
    by_words = evidence.words.by_passage
    scores = by_words * np.float32(weights.words / max(evidence.words.top, 1e-6))
    if evidence.queries is not None:
        agreement = corpus.agreement(evidence.queries)
        usual, peak = int(np.median(agreement[::STRIDE])), int(agreement.max())
        np.maximum(agreement, usual, out=agreement)
        scores += agreement * np.float32(
            (weights.meaning + weights.sentence) / max(peak - usual, 1)
        )
    scores += np.float32(1e-3)
    return corpus.by_message(scores)


def _add_circumstances(
    scores: Floats, corpus: Corpus, question: Question, evidence: Evidence, weights: Weights
) -> None:
    scores += (weights.conversation * evidence.sessions).take(corpus.sessions.of.values)
    for speaker, share in evidence.speakers.items():
        scores += (corpus.speaker.values == speaker) * np.float32(weights.speaker * share)
    for name, link in evidence.links.items():
        scores[link.rows] += getattr(weights, name) * link.strengths
    for term in (exact := wanted_terms(evidence.words.terms)):
        scores[term.rows] += weights.exact / len(exact)
    if question.spans:
        times = match_times(corpus, question, rows := near_in_time(corpus, question))
        scores[rows] += weights.said_then * times.said_then + weights.time * times.near
