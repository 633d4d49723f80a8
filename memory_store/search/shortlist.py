"""From arrays over every message to a few candidates with their reasons."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple, Self

import numpy as np

from nca.memory_store.records import Hit, LoggedMessage, Query
from nca.memory_store.search import floor
from nca.memory_store.search.column import Floats, Mask
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.evidence import Evidence
from nca.memory_store.search.question import Question
from nca.memory_store.search.ranking import Ranking, rank
from nca.memory_store.settings import SearchSettings

# Relevance is 1 for the best match, and falls by a factor of e for each this much of log-odds.
TEMPERATURE = 2.0
# Salience can lift a candidate past others, so a few more are weighed than wanted.
SPARE = 4
# In log-odds: more than salience can make up.
ECHO_MARGIN = 0.5


class Match(NamedTuple):
    """`place` and `vector` are those of the passage that matched."""

    seq: int
    relevance: float
    parts: dict[str, float]
    place: slice
    vector: Vectors
    cosine: float
    nearness_in_time: float
    first_hand: bool


@dataclass(frozen=True)
class Candidate:
    """Its score is the product of `factors`."""

    match: Match
    message: LoggedMessage
    salience: float
    factors: dict[str, float]

    @property
    def score(self) -> float:
        return prod(self.factors.values())

    @property
    def passage(self) -> str:
        return self.message.text[self.match.place].strip()

    def times(self, reason: str, factor: float) -> Self:
        return replace(self, factors=self.factors | {reason: factor})

    def hit(self) -> Hit:
        return Hit(
            **self.message.model_dump(exclude={"seq", "position"}),
            score=self.score,
            salience=self.salience,
            why=self.factors | self.match.parts,
            passage=self.passage,
        )


def shortlist(
    corpus: Corpus, question: Question, evidence: Evidence, settings: SearchSettings, query: Query
) -> Iterator[Match]:
    """Those above the floor, most relevant first."""
    ranking = rank(corpus, question, evidence, settings.weights, query.limit + SPARE)
    direct = floor.reached(corpus, question, ranking, settings.floor, query.asked)
    widened = query.asked and bool(question.words)
    kept = floor.related(corpus, ranking, settings.floor, direct) if widened else direct
    if query.wide:
        kept = ranking.first_hand & ~corpus.by_tool.values[ranking.rows]
    named = ranking.parts
    if query.wide:  # a pattern shows across sessions, so the best one's small talk gains nothing
        named = {name: part for name, part in named.items() if name != "conversation"}
    if question.personal and settings.weights.reply:
        named = named | {"echo": _echoes(ranking, direct)}
    parts = np.array(list(named.values()), np.float64).T
    scores = parts.sum(axis=1)
    order = [one for one in np.argsort(-scores, kind="stable").tolist() if kept[one]]
    for start in range(0, len(order), query.limit + SPARE):
        page = order[start : start + query.limit + SPARE]
        rows = ranking.rows[page]
        passages = ranking.passage[page]
        yield from map(
            Match,
            corpus.seq.values[rows].tolist(),
            np.exp((scores[page] - scores[order[0]]) / TEMPERATURE).tolist(),
            (
                {name: part for name, part in zip(named, row, strict=True) if part}
                for row in parts[page].round(3).tolist()
            ),
            (slice(start, end) for start, end, _ in corpus.places.values[passages].tolist()),
            corpus.vectors(passages),
            ranking.cosine[page].tolist(),
            ranking.time[page].tolist(),
            ranking.first_hand[page].tolist(),
        )


def _echoes(ranking: Ranking, direct: Mask) -> Floats:
    """Earlier questions and the replies to them match best of all, and tell nothing new.

    They are set behind the person's own best statement, each further than the last.
    """
    scores = np.sum(list(ranking.parts.values()), axis=0)
    setbacks = np.zeros(len(scores), np.float32)
    if (statements := direct & ranking.first_hand).any():
        echoes = np.flatnonzero(~ranking.first_hand)
        echoes = echoes[np.argsort(-scores[echoes], kind="stable")]
        ceilings = scores[statements].max() - ECHO_MARGIN - np.log1p(np.arange(len(echoes)))
        setbacks[echoes] = np.minimum(0, ceilings - scores[echoes])
    return setbacks
