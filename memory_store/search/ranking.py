"""Signals, each from about 0 to 1, and the weighted sum that ranks by them.

Sifting picks the messages to survey, a cheap sum picks candidates, and the full one orders them.
"""

from dataclasses import dataclass
from math import log1p

import numpy as np

from nca.memory_store.search.column import Floats, Mask, Rows, scaled
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.evidence import Evidence, together
from nca.memory_store.search.matching import Term, among
from nca.memory_store.search.question import Question
from nca.memory_store.search.segment import NONE
from nca.memory_store.search.sifting import sifted
from nca.memory_store.search.survey import Survey
from nca.memory_store.settings import Weights

# A window is a candidate, then the messages before, two before, after and two after it.
OWN, BEFORE, TWO_BEFORE, AFTER, TWO_AFTER = range(5)
WORD_IN_WINDOW = np.array([1, 0.9, 0.7, 0.45, 0.4], np.float32)[:, None]
UNWANTED_DATE = 0.15
ENOUGH_NEW_WORDS = 8
ENOUGH_NAMES = 2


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
    surveyed = sifted(corpus, question, evidence, weights, count)
    survey = Survey(corpus, surveyed, question, evidence, weights)
    places = survey.candidates(count)
    rows = surveyed[places]
    window = _window(corpus, rows, evidence.visible)
    terms = evidence.words.terms
    shares = np.array([term.weight for term in terms], np.float32)
    shares /= max(float(shares.sum()), 1e-6)

    compared, chosen = survey.compared, survey.best_passages(places)
    passage, encoded = compared.passages[chosen], compared.cosines[chosen] != 0
    in_passage = np.array([among(term.passages, passage) for term in terms], np.float32)
    coverage = shares @ in_passage.reshape(-1, len(rows))
    cosine = np.maximum(survey.cosines[places], evidence.sentence_cosines(rows))

    credence = survey.credence[places]
    signals = {
        **{name: signal[places] for name, signal in survey.signals.items()},
        "sentence": survey.as_meaning(cosine).clip(0, 1.5),
        **_of_words(corpus, terms, shares, window, credence, bool(weights.neighbours)),
        **_of_context(corpus, question, window, survey.match(window)),
        **_of_shape(corpus, question, rows),
        "reply": -evidence.reply[rows].astype(np.float32),
    }
    # Few of a tool's passages ever get a vector, so their words stand in for it.
    unread = corpus.by_tool.values[rows] & ~encoded
    for name in ("meaning", "sentence"):
        signals[name] = np.where(unread, coverage, signals[name])
    linked = np.max([np.zeros_like(cosine), *(signals[name] for name in evidence.links)], axis=0)
    for name in evidence.links:
        signals[name] = _few_indirect(signals[name], survey.words[places], signals["sentence"])
    return Ranking(
        window=window,
        passage=passage,
        parts={name: getattr(weights, name) * signal for name, signal in signals.items()},
        cosine=cosine,
        passage_cosine=survey.cosines[places],
        encoded=encoded,
        partly_encoded=compared.cosines[compared.firsts[places]] != 0,
        coverage=coverage,
        time=signals.get("time", np.zeros_like(cosine)),
        linked=linked,
        first_hand=evidence.first_hand[rows],
        statements=int(np.count_nonzero(evidence.first_hand & evidence.visible)),
        unheard=float(shares @ [not len(term.rows) for term in terms]),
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
    sessions, rows = corpus.sessions.of.values, window[OWN]
    follows = [_follows_a_holder(sessions, term.rows, rows) for term in terms]
    first = held[:, OWN] * ~np.array(follows)
    return {"words": scaled(shares @ reach, credence), "introduces": shares @ first}


def _follows_a_holder(sessions: Rows, holders: Rows, rows: Rows) -> Mask:
    """Whether the last message before each row to hold a word is of the same session."""
    if not len(holders):
        return np.zeros(len(rows), np.bool_)
    before = holders.searchsorted(rows) - 1
    follows: Mask = (before >= 0) & (sessions[holders[before]] == sessions[rows])
    return follows


def _of_context(
    corpus: Corpus, question: Question, window: Rows, around: Floats
) -> dict[str, Floats]:
    """`around` is how well each message of the window matches."""
    sessions = corpus.sessions.of.values[window[OWN]]
    peaks = np.zeros(corpus.sessions.count, np.float32)
    np.maximum.at(peaks, sessions, around[OWN])
    return {
        "answer": around[BEFORE] * (corpus.asks.values[window[BEFORE]] > 0),
        "neighbours": (around[TWO_BEFORE] + around[AFTER] / 2) * together(question),
        "best_nearby": scaled(peaks[sessions]) * together(question),
    }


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


def _window(corpus: Corpus, rows: Rows, visible: Mask) -> Rows:
    def step(start: Rows, links: Rows) -> Rows:
        reached = links[start]
        return np.where((start != NONE) & visible[reached], reached, NONE)

    earlier, later = corpus.sessions.previous.values, corpus.sessions.next.values
    before, after = step(rows, earlier), step(rows, later)
    return np.stack((rows, before, step(before, earlier), after, step(after, later)))
