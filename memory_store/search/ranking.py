"""Signals, each from about 0 to 1, and the weighted sum that ranks by them.

A cheap sum over every message picks the candidates, and the full one orders them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import log1p

import numpy as np

from nca.memory_store.search.column import Floats, Mask, Rows, best
from nca.memory_store.search.corpus import NONE, Corpus, gather
from nca.memory_store.search.matching import (
    Term,
    Words,
    among,
    match_identifiers,
    match_sessions,
    match_times,
)
from nca.memory_store.search.question import Question
from nca.memory_store.settings import Weights
from nca.memory_store.text.words import identifiers

CANDIDATES = 120
# Questions and replies get their own, smaller pool, so that many cannot bury one statement.
SECOND_HAND_CANDIDATES = 24
# The best of them sets the scale of a signal only this far.
SECOND_HAND_CREDENCE = 0.75
ONLY_ASKS = 0.9
# A window is a candidate, then the messages before, two before, after and two after it.
OWN, BEFORE, TWO_BEFORE, AFTER, TWO_AFTER = range(5)
WORD_IN_WINDOW = np.array([1, 0.9, 0.7, 0.45, 0.4], np.float32)[:, None]
WORDS_IN_MATCH = 0.4
# A question that matches nothing well must not make its best match look perfect.
LEAST_COSINE_SPREAD = 0.2
# The usual cosine is drawn towards 0 by this many messages, since a tiny memory has no "usual".
IMAGINED_MESSAGES = 10
OTHER_NAMED_SPEAKER = 0.6
UNWANTED_DATE = 0.15
ENOUGH_NEW_WORDS = 8
ENOUGH_NAMES = 2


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

    window: Rows
    passage: Rows
    parts: dict[str, Floats]
    # The rest is unscaled, for judging whether a candidate bears on the question at all.
    cosine: Floats
    passage_cosine: Floats
    encoded: Mask
    partly_encoded: Mask
    coverage: Floats
    time: Floats
    linked: Floats
    first_hand: Mask
    statements: int
    # The share of the question's words that no message holds.
    unheard: float

    @property
    def rows(self) -> Rows:
        rows: Rows = self.window[OWN]
        return rows


def rank(
    corpus: Corpus, question: Question, evidence: Evidence, weights: Weights, count: int
) -> Ranking:
    survey = _Survey(corpus, question, evidence, weights)
    rows = survey.candidates(count)
    window = _window(corpus, rows, evidence.visible)
    terms = evidence.words.terms
    shares = np.array([term.weight for term in terms], np.float32)
    shares /= max(float(shares.sum()), 1e-6)

    by_words = _scaled(evidence.words.by_passage)
    passage = corpus.best_passages(rows, lambda own: by_words[own] + evidence.cosines[own])
    in_passage = np.array([among(term.passages, passage) for term in terms], np.float32)
    coverage = shares @ in_passage.reshape(-1, len(rows))
    cosine = np.maximum(survey.cosines[rows], evidence.sentence_cosines(rows))

    signals = {
        **{name: signal[rows] for name, signal in survey.signals.items()},
        "sentence": survey.as_meaning(cosine).clip(0, 1.5),
        **_of_words(corpus, terms, shares, window, survey.credence[rows], bool(weights.neighbours)),
        **_of_context(corpus, question, window, survey.match),
        **_of_shape(corpus, question, rows),
        "reply": -survey.reply[rows].astype(np.float32),
    }
    # Few of a tool's passages ever get a vector, so their words stand in for it.
    unread = corpus.by_tool.values[rows] & (evidence.cosines[passage] == 0)
    for name in ("meaning", "sentence"):
        signals[name] = np.where(unread, coverage, signals[name])
    linked = np.max(
        [np.zeros_like(cosine), *(one[rows] for one in evidence.links.values())], axis=0
    )
    for name in evidence.links:
        signals[name] = _few_indirect(signals[name], survey.words[rows], signals["sentence"])
    return Ranking(
        window=window,
        passage=passage,
        parts={name: getattr(weights, name) * signal for name, signal in signals.items()},
        cosine=cosine,
        passage_cosine=survey.cosines[rows],
        encoded=evidence.cosines[passage] != 0,
        partly_encoded=evidence.cosines[corpus.first_passage.values[rows]] != 0,
        coverage=coverage,
        time=signals.get("time", np.zeros_like(cosine)),
        linked=linked,
        first_hand=survey.first_hand[rows],
        statements=int(np.count_nonzero(survey.first_hand & evidence.visible)),
        unheard=float(shares @ [not len(term.rows) for term in terms]),
    )


class _Survey:
    """The signals that are cheap enough to work out for every message."""

    def __init__(
        self, corpus: Corpus, question: Question, evidence: Evidence, weights: Weights
    ) -> None:
        self._corpus, self._weights, self._visible = corpus, weights, evidence.visible
        self.signals = dict(evidence.links)
        self.reply = ~(corpus.by_user.values | corpus.by_tool.values) & (not question.wants_replies)
        if named := [
            corpus.speakers[name] for name in question.speakers if name in corpus.speakers
        ]:
            self.signals["speaker"] = _spoken_by(corpus, named)
            self.reply &= self.signals["speaker"] == 0
        self.first_hand = ~self.reply & (
            (corpus.asks.values < ONLY_ASKS) | question.wants_questions
        )
        self.credence = np.maximum(self.first_hand, np.float32(SECOND_HAND_CREDENCE))
        self.credence *= evidence.visible

        self.words = _scaled(corpus.by_message(evidence.words.by_passage), self.credence)
        self.cosines = corpus.by_message(evidence.cosines)
        self._usual = float(self.cosines.sum()) / (len(corpus) + IMAGINED_MESSAGES)
        peak = float(((self.cosines - self._usual) * self.credence).max())
        self._spread = max(peak, LEAST_COSINE_SPREAD)
        self.signals["meaning"] = meaning = self.as_meaning(self.cosines).clip(0, 1)
        share = WORDS_IN_MATCH if weights.words and weights.meaning else float(bool(weights.words))
        self.match: Floats = (
            np.square(share * self.words + (1 - share) * meaning) * evidence.visible
        )

        if identifiers(question.words):
            self.signals["exact"] = match_identifiers(corpus, evidence.words.terms)
        if question.spans:
            self.signals["said_then"], self.signals["time"] = match_times(corpus, question)
        sessions = _scaled(match_sessions(corpus, evidence.words.terms))
        self.signals["conversation"] = sessions[corpus.session.values] * _together(question)

    def as_meaning(self, cosines: Floats) -> Floats:
        """0 for a message as near as usual, and 1 for the nearest."""
        return (cosines - self._usual) / self._spread

    def candidates(self, count: int) -> Rows:
        corpus, weights = self._corpus, self._weights
        adjacent = (gather(self.match, links.values) for links in (corpus.previous, corpus.next))
        rough = (weights.neighbours + weights.answer) * np.maximum(*adjacent) + 1e-3
        rough += weights.words * self.words + weights.sentence * self.signals["meaning"]
        for name, signal in self.signals.items():
            rough += getattr(weights, name) * signal
        rough *= self._visible
        return np.concatenate(
            (
                best(rough * self.first_hand, max(CANDIDATES, count)),
                best(rough * ~self.first_hand, max(SECOND_HAND_CANDIDATES, count)),
            )
        )


def _of_words(
    corpus: Corpus, terms: list[Term], shares: Floats, window: Rows, credence: Floats, nearby: bool
) -> dict[str, Floats]:
    """The question's words may be split between a message and those around it."""
    if not terms:
        return {}
    held = np.array([among(term.rows, window) for term in terms])
    reach = (held * WORD_IN_WINDOW).max(axis=1) if nearby else held[:, OWN]
    # Whoever brings a subject up gives the news; what follows is mostly comment.
    first = [among(_first_of_each_session(corpus, term.rows), window[OWN]) for term in terms]
    return {"words": _scaled(shares @ reach, credence), "introduces": shares @ np.array(first)}


def _of_context(
    corpus: Corpus, question: Question, window: Rows, match: Floats
) -> dict[str, Floats]:
    around = match[window] * (window != NONE)
    signals = {"answer": around[BEFORE] * (corpus.asks.values[window[BEFORE]] > 0)}
    sessions = corpus.session.values[window[OWN]]
    peaks = np.zeros(corpus.sessions, np.float32)
    np.maximum.at(peaks, sessions, around[OWN])
    return signals | {
        "neighbours": (around[TWO_BEFORE] + around[AFTER] / 2) * _together(question),
        "best_nearby": _scaled(peaks[sessions]) * _together(question),
    }


def _together(question: Question) -> np.float32:
    """How far its evidence can be expected to lie in one place. A slight doubt costs little."""
    return np.float32(1 - question.spread**2)


def _of_shape(corpus: Corpus, question: Question, rows: Rows) -> dict[str, Floats]:
    new_words = np.minimum(corpus.new_words.values[rows], ENOUGH_NEW_WORDS)
    return {
        "dated": corpus.dated.values[rows] * np.float32(question.wants_date or UNWANTED_DATE),
        "novel": np.log1p(new_words) / log1p(ENOUGH_NEW_WORDS),
        "specific": np.minimum(corpus.names.values[rows] / ENOUGH_NAMES, 1),
        "personal": corpus.tells.values[rows] * corpus.by_user.values[rows],
        "question": -corpus.asks.values[rows] * (not question.wants_questions),
    }


def _few_indirect(activation: Floats, words: Floats, meaning: Floats) -> Floats:
    """Links speak for what the words would miss: strongly for a few, so as not to flood."""
    indirect = activation * (1 - words)
    places = np.argsort(np.argsort(-indirect * (1 + meaning), kind="stable"))
    return (indirect / (1 + (places / 2) ** 2)).astype(np.float32)


def _first_of_each_session(corpus: Corpus, rows: Rows) -> Rows:
    sessions = corpus.session.values[rows]
    return np.concatenate((rows[:1], rows[1:][sessions[1:] != sessions[:-1]]))


def _spoken_by(corpus: Corpus, named: list[int]) -> Floats:
    """Of several people named, the first is most often the one asked about."""
    by_speaker = np.zeros(len(corpus.speakers), np.float32)
    by_speaker[named], by_speaker[named[0]] = OTHER_NAMED_SPEAKER, 1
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
