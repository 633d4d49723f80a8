"""The signals that are cheap enough to work out for thousands of messages."""

import numpy as np

from nca.memory_store.search.column import Floats, Rows, best, looked_up, scaled
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.evidence import Evidence
from nca.memory_store.search.matching import match_identifiers, match_times
from nca.memory_store.search.question import Question
from nca.memory_store.settings import Weights
from nca.memory_store.text.words import identifiers

CANDIDATES = 120
# Questions and replies get their own, smaller pool, so that many cannot bury one statement.
SECOND_HAND_CANDIDATES = 24
# The best of them sets the scale of a signal only this far.
SECOND_HAND_CREDENCE = 0.75
WORDS_IN_MATCH = 0.4
# A question that matches nothing well must not make its best match look perfect.
LEAST_COSINE_SPREAD = 0.2
# The usual cosine is drawn towards 0 by this many messages, since a tiny memory has no "usual".
IMAGINED_MESSAGES = 10
# In a large memory it is judged from at least so many.
SAMPLED_MESSAGES = 64


class Survey:
    """Each array has an item for each of `rows`, which are in order."""

    def __init__(
        self, corpus: Corpus, rows: Rows, question: Question, evidence: Evidence, weights: Weights
    ) -> None:
        self._corpus, self._weights, self._visible = corpus, weights, evidence.visible[rows]
        self.rows = rows
        self.signals = {name: looked_up(*link, rows) for name, link in evidence.links.items()}
        if evidence.speakers:
            spoken = corpus.speaker.values[rows]
            shares = ((spoken == one) * np.float32(n) for one, n in evidence.speakers.items())
            self.signals["speaker"] = np.sum(list(shares), axis=0)
        self.first_hand = evidence.first_hand[rows]
        self.credence = np.maximum(self.first_hand, np.float32(SECOND_HAND_CREDENCE))
        self.credence *= self._visible

        self.compared = compared = corpus.compared(rows, evidence.queries)
        self._by_words = evidence.words.by_passage[compared.passages]
        self._most_words = evidence.words.top or 1
        self.words = scaled(compared.by_message(self._by_words), self.credence)
        self.cosines = compared.by_message(compared.cosines)
        self._usual = self._mean_cosine(evidence) * len(corpus) / (len(corpus) + IMAGINED_MESSAGES)
        peak = float(((self.cosines - self._usual) * self.credence).max())
        self._spread = max(peak, LEAST_COSINE_SPREAD)
        self.signals["meaning"] = meaning = self.as_meaning(self.cosines).clip(0, 1)
        share = WORDS_IN_MATCH if weights.words and weights.meaning else float(bool(weights.words))
        self._match: Floats = np.square(share * self.words + (1 - share) * meaning) * self._visible

        if identifiers(question.words):
            self.signals["exact"] = match_identifiers(evidence.words.terms, rows)
        if question.spans:
            self.signals["said_then"], self.signals["time"] = match_times(corpus, question, rows)
        self.signals["conversation"] = evidence.sessions[corpus.sessions.of.values[rows]]

    def as_meaning(self, cosines: Floats) -> Floats:
        """0 for a message as near as usual, and 1 for the nearest."""
        return (cosines - self._usual) / self._spread

    def match(self, rows: Rows) -> Floats:
        """How well any rows match by words and meaning. 0 for those that were not surveyed."""
        return looked_up(self.rows, self._match, rows)

    def candidates(self, count: int) -> Rows:
        """Their places in the survey."""
        sessions, weights = self._corpus.sessions, self._weights
        adjacent = (
            self.match(side.values[self.rows]) for side in (sessions.previous, sessions.next)
        )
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

    def best_passages(self, places: Rows) -> Rows:
        """For each of those messages, the place in `compared` of its best passage."""
        firsts, cosines = self.compared.firsts, self.compared.cosines
        chosen: Rows = firsts[places]
        ends = np.append(firsts, len(cosines))[places + 1]
        for one in np.flatnonzero(ends - chosen > 1).tolist():
            own = slice(chosen[one], ends[one])
            chosen[one] += (self._by_words[own] / self._most_words + cosines[own]).argmax()
        return chosen

    def _mean_cosine(self, evidence: Evidence) -> float:
        if len(self.rows) == (total := len(self._corpus)):
            return float(self.cosines.mean())
        # A power of two, so that the same vectors serve as the memory grows.
        stride = 1 << max(0, (total // SAMPLED_MESSAGES).bit_length() - 1)
        # Odd, or it would meet only one side of a dialogue.
        sample = self._corpus.compared(np.arange(0, total, stride | 1), evidence.queries)
        return float(sample.by_message(sample.cosines).mean())
