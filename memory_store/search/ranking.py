"""Signals, each from about 0 to 1, and the weighted sum that ranks by them.

A cheap sum over every message picks the candidates, and the full one orders them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from nca.memory_store.search.column import Floats, Mask, Rows, best
from nca.memory_store.search.corpus import NONE, Corpus, gather
from nca.memory_store.search.matching import Words, among, match_sittings, match_times
from nca.memory_store.search.question import Question
from nca.memory_store.search.settings import Weights

CANDIDATES = 120
# Questions and replies get their own, smaller pool, so that many cannot bury one statement.
SECOND_HAND_CANDIDATES = 24
# The best of them sets the scale of a signal only this far.
SECOND_HAND_CREDENCE = 0.75
ONLY_ASKS = 0.9
# How much a word counts when it is in the message before, two before, after or two after.
NEARBY_WORD = np.array([1, 0.8, 0.6, 0.5, 0.4], np.float32)[:, None]
WORDS_IN_MATCH = 0.4
# A question that matches nothing well must not make its best match look perfect.
LEAST_COSINE_SPREAD = 0.2
FULL_LENGTH_WORDS = 40
OPENING_MESSAGES = 4


@dataclass(frozen=True)
class Evidence:
    """What is known of every message. `links` holds what the graph and the episodes reach."""

    visible: Mask
    words: Words
    cosines: Floats
    links: Mapping[str, Floats]
    sentence_cosines: Callable[[Rows], Floats]


@dataclass(frozen=True)
class Ranking:
    """Candidates in no order. `parts` sum to a candidate's score, in log-odds."""

    rows: Rows
    passage: Rows
    parts: dict[str, Floats]
    # Unscaled, for judging whether a candidate bears on the question at all.
    cosine: Floats
    passage_cosine: Floats
    encoded: Mask
    coverage: Floats
    time: Floats
    linked: Floats
    first_hand: Mask
    # Each candidate, then the rows before, two before, after and two after it.
    window: Rows
    statements: int
    # The share of the question's words that no message holds.
    unheard: float


def rank(
    corpus: Corpus, question: Question, evidence: Evidence, weights: Weights, count: int
) -> Ranking:
    visible = evidence.visible
    by_user, asks = corpus.by_user.values, corpus.asks.values
    speaker = _spoken_by_named(corpus, question)
    reply = ~by_user & (speaker == 0) & (not question.wants_replies)
    first_hand = ~reply & ((asks < ONLY_ASKS) | question.wants_questions)
    credence = visible * np.where(first_hand, np.float32(1), np.float32(SECOND_HAND_CREDENCE))

    words = _scaled(corpus.by_message(evidence.words.by_passage) * visible, credence)
    cosines = corpus.by_message(evidence.cosines)
    # Measured from the middle of the rest, which a tiny memory does not have.
    usual = float(cosines.sum()) / (len(cosines) + 10)
    spread = max(float(((cosines - usual) * credence).max()), LEAST_COSINE_SPREAD)
    meaning = ((cosines - usual) / spread).clip(0, 1) * visible
    share = WORDS_IN_MATCH if weights.words and weights.meaning else float(bool(weights.words))
    match = (share * words + (1 - share) * meaning) ** 2

    times = match_times(corpus, question.spans)
    sittings = _scaled(match_sittings(corpus, evidence.words.terms))
    sitting_of = corpus.sitting.values
    everywhere = {
        "speaker": speaker,
        "time": times.near,
        "said_then": times.said_then,
        "conversation": sittings[sitting_of],
        **evidence.links,
    }
    rough = weights.words * words + (weights.meaning + weights.sentence) * meaning + 1e-3
    nearby = np.maximum(gather(match, corpus.previous.values), gather(match, corpus.next.values))
    rough += 2 * weights.neighbours * nearby
    for name, signal in everywhere.items():
        rough += getattr(weights, name) * signal
    rough *= visible
    rows = np.concatenate(
        (
            best(rough * first_hand, max(CANDIDATES, count)),
            best(rough * ~first_hand, max(SECOND_HAND_CANDIDATES, count)),
        )
    )

    window = _window(corpus, rows, visible)
    around = np.where(window == NONE, 0, match[window])
    held = np.array([among(term.rows, window) for term in evidence.words.terms], np.float32)
    held = held.reshape(-1, *window.shape)
    rarities = np.array([term.weight for term in evidence.words.terms], np.float32)
    own_words = _scaled(rarities @ held[:, 0], credence[rows])
    near_words = _scaled(rarities @ (held * NEARBY_WORD).max(axis=1), credence[rows])
    cosine = np.maximum(cosines[rows], evidence.sentence_cosines(rows))
    peaks = np.zeros(corpus.sittings, np.float32)
    np.maximum.at(peaks, sitting_of[rows], match[rows])
    prompted = (asks[window[1]] > 0) * around[1]

    signals = {name: signal[rows] for name, signal in everywhere.items()} | {
        "words": near_words if weights.neighbours else own_words,
        "meaning": meaning[rows],
        "sentence": ((cosine - usual) / spread).clip(0, 1.5),
        "neighbours": around[2] + 0.5 * around[3],
        "answer": prompted,
        "best_nearby": _scaled(peaks)[sitting_of[rows]],
        "dated": corpus.dated.values[rows] * question.wants_date,
        "personal": words[rows] * (corpus.tells.values[rows] > 0) * by_user[rows],
        "length": np.log1p(corpus.words.values[rows].clip(0, FULL_LENGTH_WORDS))
        / np.log1p(FULL_LENGTH_WORDS),
        "specific": corpus.names.values[rows].clip(0, 2) / 2,
        "opening": (window[2] == NONE) * 1.0,
        "question": -asks[rows] * (not question.wants_questions),
        "reply": -1.0 * reply[rows],
    }
    parts = {
        name: (getattr(weights, name) * signal).astype(np.float32)
        for name, signal in signals.items()
    }
    linked = np.max(
        [np.zeros(len(rows)), *(link[rows] for link in evidence.links.values())], axis=0
    )
    by_passage = evidence.words.by_passage * (1 / max(float(evidence.words.by_passage.max()), 1e-6))
    passage = corpus.best_passages(rows, lambda own: by_passage[own] + evidence.cosines[own])
    in_passage = np.array([among(term.passages, passage) for term in evidence.words.terms])
    shares = rarities / max(float(rarities.sum()), 1e-6)
    return Ranking(
        rows=rows,
        passage=passage,
        parts=parts,
        cosine=cosine,
        passage_cosine=cosines[rows],
        encoded=evidence.cosines[passage] != 0,
        coverage=shares @ in_passage.reshape(-1, len(rows)),
        time=times.near[rows],
        linked=linked,
        first_hand=first_hand[rows],
        window=window,
        unheard=float(shares @ [not len(term.rows) for term in evidence.words.terms]),
        statements=int(np.count_nonzero(first_hand & visible)),
    )


def _spoken_by_named(corpus: Corpus, question: Question) -> Floats:
    """Of several people named, the first is most often the one asked about."""
    by_speaker = np.zeros(len(corpus.speakers), np.float32)
    named = [corpus.speakers[name] for name in question.speakers if name in corpus.speakers]
    if not named:
        return np.zeros(len(corpus), np.float32)
    by_speaker[named], by_speaker[named[0]] = 0.6, 1
    return gather(by_speaker, corpus.speaker.values)


def _window(corpus: Corpus, rows: Rows, visible: Mask) -> Rows:
    def step(start: Rows, links: Rows) -> Rows:
        reached = links[start]
        return np.where((start != NONE) & visible[reached], reached, NONE)

    before, after = step(rows, corpus.previous.values), step(rows, corpus.next.values)
    return np.stack(
        (rows, before, step(before, corpus.previous.values), after, step(after, corpus.next.values))
    )


def _scaled(scores: Floats, credence: Floats | float = 1.0) -> Floats:
    top = float((scores * credence).max(initial=0))
    return np.minimum(scores / top, 1) if top > 0 else scores
