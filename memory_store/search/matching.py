"""How every message answers to a question's words and dates, each taken alone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nca.memory_store.clock import wall_seconds
from nca.memory_store.search.column import Floats, Mask, Rows
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.entries import terms_of
from nca.memory_store.search.postings import rarity
from nca.memory_store.search.question import Question
from nca.memory_store.text.words import identifiers

MOST_WORDS = 24
DAY_SECONDS = 86400
# People tell of an event in the days after it, more than in the days before.
TOLD_AFTER_DAYS = 7
TOLD_BEFORE_DAYS = 2.5
# "Last week" may be the day asked about, but "last year" says little about it.
LOOSEST_EVENT_DAYS = 8


class Term(NamedTuple):
    """A word of the question. `rows` is sorted, and repeats a message for each passage."""

    word: str
    weight: float
    passages: Rows
    rows: Rows


class Words(NamedTuple):
    terms: list[Term]
    by_passage: Floats


def match_words(corpus: Corpus, shares: Mapping[str, float], visible: Mask) -> Words:
    """BM25 over the rarest of the words. `shares` says how much each counts."""
    total = len(corpus.passages)
    found = dict(zip(shares, map(corpus.postings.matches, terms_of(shares)), strict=True))
    scores = np.zeros(total, np.float32)
    terms = []
    for word in sorted(found, key=lambda word: len(found[word][0]) or total)[:MOST_WORDS]:
        passages, fullness = found[word]
        rows = corpus.owner.values[passages]
        if not (seen := visible[rows]).all():
            passages, fullness, rows = passages[seen], fullness[seen], rows[seen]
        weight = shares[word] * rarity(len(passages), total)
        scores[passages] += weight * fullness
        terms.append(Term(word, weight, passages, rows))
    return Words(terms, scores)


def match_identifiers(corpus: Corpus, terms: Sequence[Term]) -> Floats:
    """The share of the question's identifiers that each holds. Encoders confuse them."""
    wanted = identifiers(term.word for term in terms)
    shares = np.zeros(len(corpus), np.float32)
    for term in terms:
        if term.word in wanted:
            shares[term.rows] += 1 / len(wanted)
    return shares


def among(holders: Rows, wanted: Rows) -> Floats:
    """1 for each of those wanted that is among the sorted holders of a word."""
    if not len(holders):
        return np.zeros(wanted.shape, np.float32)
    return np.asarray(holders.take(holders.searchsorted(wanted), mode="clip") == wanted, np.float32)


def match_sessions(corpus: Corpus, terms: Sequence[Term]) -> Floats:
    """BM25 again, with each session as one text."""
    scores = np.zeros(corpus.sessions, np.float32)
    for term in terms:
        counts = np.bincount(corpus.session.values[term.rows], minlength=corpus.sessions)
        scores += rarity(int(np.count_nonzero(counts)), corpus.sessions) * counts / (counts + 1)
    return scores


class Times(NamedTuple):
    said_then: Floats
    # Said soon before or after, or telling of an event that happened then.
    near: Floats


def match_times(corpus: Corpus, question: Question) -> Times:
    """By each one's own clock, so that 6 April finds what was said on 6 April anywhere."""
    said_then, near = np.zeros((2, len(corpus)), np.float32)
    offsets = corpus.utc_offset.values[corpus.event_row.values]
    starts, ends = corpus.event_start.values + offsets, corpus.event_end.values + offsets
    for span in question.spans:
        start, end = wall_seconds(span.start), wall_seconds(span.end)
        loosest = max(LOOSEST_EVENT_DAYS * DAY_SECONDS, 2 * (end - start))
        then = (starts < end) & (ends > start) & (ends - starts <= loosest)
        near[corpus.event_row.values[then]] = 1
        if question.looks_back:
            said = corpus.said_at.values + corpus.utc_offset.values
            days = ((said - start) / DAY_SECONDS).astype(np.float32)
            late = days - np.float32((end - start) / DAY_SECONDS)
            said_then[(days >= 0) & (late < 0)] = 1
            away = np.maximum(days / -TOLD_BEFORE_DAYS, late / TOLD_AFTER_DAYS)
            np.maximum(near, np.exp(-away.clip(0, 30)), out=near)
    return Times(said_then, near)
