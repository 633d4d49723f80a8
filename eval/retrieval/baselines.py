"""The plain ways to pick messages for a question, which recall has to beat."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nca.memory_store.records import Message
from nca.memory_store.search.column import Floats, best
from nca.memory_store.search.encoder import Encoder, Vectors
from nca.memory_store.search.entries import TERM, terms_of
from nca.memory_store.search.postings import Postings, Run, rarity
from nca.memory_store.text.sentences import passages
from nca.memory_store.text.words import content_words

WORDS_IN_HYBRID = 0.4


class Baselines:
    """Each method takes a question and a limit, and gives messages, best first."""

    def __init__(self, messages: Sequence[Message], encoder: Encoder) -> None:
        """`messages` are in order of time. Nothing is indexed until a method needs it."""
        self._messages = messages
        self._texts = [f"{m.speaker}: {m.text}" if m.speaker else m.text for m in messages]
        self._encoder = encoder

    def recent(self, question: str, limit: int) -> list[Message]:
        return list(self._messages[::-1][:limit])

    def bm25(self, question: str, limit: int) -> list[Message]:
        return self._top(self._by_words(question), limit)

    def dense(self, question: str, limit: int) -> list[Message]:
        return self._top(self._by_meaning(question), limit)

    def hybrid(self, question: str, limit: int) -> list[Message]:
        words, meaning = self._by_words(question), self._by_meaning(question)
        return self._top(WORDS_IN_HYBRID * words + (1 - WORDS_IN_HYBRID) * meaning, limit)

    def _by_words(self, question: str) -> Floats:
        scores = np.zeros(len(self._messages), np.float32)
        for rows, fullness in self._postings.matches([*set(terms_of(content_words(question)))]):
            scores[rows] += rarity(len(rows), len(scores)) * fullness
        return _scaled(scores)

    def _by_meaning(self, question: str) -> Floats:
        return _scaled(self._vectors @ self._encoder.encode([question])[0])

    def _top(self, scores: Floats, limit: int) -> list[Message]:
        return [self._messages[row] for row in best(scores, limit)]

    @cached_property
    def _postings(self) -> Postings:
        terms = [terms_of(content_words(text)) for text in self._texts]
        lengths, postings = np.array([len(own) for own in terms], np.int32), Postings()
        run = Run.of(np.array([term for own in terms for term in own], TERM), lengths)
        postings.extend(run, lengths)
        return postings

    @cached_property
    def _vectors(self) -> Vectors:
        return self._encoder.encode([_opening(text) for text in self._texts])


def _opening(text: str) -> str:
    """A message is encoded whole, or if it is long, as far as its first passage goes."""
    return text[slice(*passages(text)[0])]


def _scaled(scores: Floats) -> Floats:
    scaled: Floats = (scores - scores.min()) / max(float(np.ptp(scores)), 1e-9)
    return scaled
