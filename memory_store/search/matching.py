"""How messages answer to a question's words and dates, each taken alone."""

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
# After so many times those days, too little is left to count.
FADED = 3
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
    top: float


def match_words(corpus: Corpus, shares: Mapping[str, float], visible: Mask) -> Words:
    """BM25 over the rarest of the words. `shares` says how much each counts."""
    total = len(corpus.places)
    found = dict(zip(shares, corpus.postings.matches(terms_of(shares)), strict=True))
    scores = np.zeros(total, np.float32)
    terms = []
    for word in sorted(found, key=lambda word: len(found[word][0]) or total)[:MOST_WORDS]:
        passages, fullness = found[word]
        rows = corpus.owner.values[passages].astype(np.intp)
        if not (seen := visible[rows]).all():
            passages, fullness, rows = passages[seen], fullness[seen], rows[seen]
        weight = shares[word] * rarity(len(passages), total)
        scores[passages] += weight * fullness
        terms.append(Term(word, weight, passages, rows))
    return Words(terms, scores, float(scores.max()))


def wanted_terms(terms: Sequence[Term]) -> list[Term]:
    """The question's addresses, codes and numbers. Encoders confuse them."""
    wanted = identifiers(term.word for term in terms)
    return [term for term in terms if term.word in wanted]


def match_identifiers(terms: Sequence[Term], rows: Rows) -> Floats:
    """The share of those that each row holds."""
    shares = np.zeros(len(rows), np.float32)
    for term in (wanted := wanted_terms(terms)):
        shares += among(term.rows, rows) / len(wanted)
    return shares


def among(holders: Rows, wanted: Rows) -> Floats:
    """1 for each of those wanted that is among the sorted holders of a word."""
    if not len(holders):
        return np.zeros(wanted.shape, np.float32)
    return np.asarray(holders.take(holders.searchsorted(wanted), mode="clip") == wanted, np.float32)


def match_sessions(corpus: Corpus, terms: Sequence[Term]) -> Floats:
    """BM25 again, with each session as one text."""
    sessions = corpus.sessions
    scores = np.zeros(sessions.count, np.float32)
    for term in terms:
        counts = np.bincount(sessions.of.values[term.rows], minlength=sessions.count)
        scores += rarity(int(np.count_nonzero(counts)), sessions.count) * counts / (counts + 1)
    return scores


class Times(NamedTuple):
    said_then: Floats
    # Said soon before or after, or telling of an event that happened then.
    near: Floats


def match_times(corpus: Corpus, question: Question, rows: Rows) -> Times:
    """By each one's own clock, so that 6 April finds what was said on 6 April anywhere."""
    said_then, near = np.zeros(len(rows), np.float32), among(_telling_of(corpus, question), rows)
    said = corpus.said_at.values[rows] + corpus.utc_offset.values[rows]
    for start, end in _periods(question) if question.looks_back else ():
        days = ((said - start) / DAY_SECONDS).astype(np.float32)
        late = days - np.float32((end - start) / DAY_SECONDS)
        said_then[(days >= 0) & (late < 0)] = 1
        away = np.maximum(days / -TOLD_BEFORE_DAYS, late / TOLD_AFTER_DAYS)
        np.maximum(near, np.exp(-away.clip(0, 30)), out=near)
    return Times(said_then, near)


def near_in_time(corpus: Corpus, question: Question) -> Rows:
    """The rows to which `match_times` gives more than next to nothing."""
    is_near, said = np.zeros(len(corpus), np.bool_), corpus.said_at.values
    is_near[_telling_of(corpus, question)] = True
    for start, end in _periods(question) if question.looks_back else ():
        earliest = start - FADED * TOLD_BEFORE_DAYS * DAY_SECONDS
        is_near |= (said > earliest) & (said < end + FADED * TOLD_AFTER_DAYS * DAY_SECONDS)
    return np.flatnonzero(is_near)


def _periods(question: Question) -> list[tuple[float, float]]:
    return [(wall_seconds(span.start), wall_seconds(span.end)) for span in question.spans]


def _telling_of(corpus: Corpus, question: Question) -> Rows:
    """In order, the rows that tell of an event at one of the question's times."""
    rows, events = corpus.event_row.values, corpus.events.values
    offsets = corpus.utc_offset.values[rows]
    starts, ends = events["start"] + offsets, events["end"] + offsets
    then = np.zeros(len(rows), np.bool_)
    for start, end in _periods(question):
        loosest = max(LOOSEST_EVENT_DAYS * DAY_SECONDS, 2 * (end - start))
        then |= (starts < end) & (ends > start) & (ends - starts <= loosest)
    return np.sort(rows[then])
