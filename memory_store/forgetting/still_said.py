"""What the user has said that stays. The index finds it, so that few messages are read."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from nca.memory_store.forgetting.by_words import sentences_of, words_in
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.column import Mask, best
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.entries import terms_of
from nca.memory_store.search.search import Search
from nca.memory_store.search.segment import NONE
from nca.memory_store.storage.log import Selection
from nca.memory_store.text.sentences import is_question

MOST_NUMBERS = 10
MOST_DIGITS = 8

_NOT_DIGITS = re.compile("[^0-9]+")


class StillSaid:
    """Ask only of words that `words_in` finds in the sentences of the forgotten messages."""

    def __init__(self, search: Search, forgotten: Sequence[LoggedMessage]) -> None:
        self._index = search.index
        self._db = search.file.db
        self._log = search.file.log
        self._forgotten = forgotten
        self._gone = {message.seq for message in forgotten if message.position}
        self._holders: dict[str, set[int]] = {}
        self._sentences: dict[int, list[tuple[frozenset[str], bool]]] = {}
        self._answers: dict[tuple[frozenset[str], bool], bool] = {}

    def has(self, word: str) -> bool:
        return self._is_in_a_sentence(frozenset([word]), or_question=True)

    def states_together(self, words: frozenset[str]) -> bool:
        """Whether one sentence, which is no question, has them all."""
        return self._is_in_a_sentence(words, or_question=False)

    def nearest(self, vectors: Vectors, limit: int) -> list[LoggedMessage]:
        """The messages that come nearest to any of these."""
        with self._index.corpus() as corpus:
            rows, cosines = corpus.nearest(vectors, self._among(corpus))
            seqs = corpus.seq.values[rows[best(cosines, limit)]]
        return self._log.by_seq(seqs.tolist())

    def _is_in_a_sentence(self, words: frozenset[str], *, or_question: bool) -> bool:
        if (key := (words, or_question)) not in self._answers:
            self._answers[key] = any(
                words <= own and (or_question or not asks)
                for seq in set.intersection(*map(self._may_hold, words))
                for own, asks in self._sentences_in(seq)
            )
        return self._answers[key]

    def _may_hold(self, word: str) -> set[int]:
        if word not in self._holders:
            with self._db.lock:
                corpus = self._corpus
                ((passages, _),) = corpus.postings.matches(terms_of([word]))
                rows = corpus.owner.values[passages]
                seqs = set(corpus.seq.values[rows[corpus.by_user.values[rows]]].tolist())
            # The index does not know a number inside "PIN4417", or one written in groups.
            if digits := _NOT_DIGITS.sub("", word):
                seqs.update(seq for seq, own in self._digits.items() if digits in own)
            self._holders[word] = seqs - self._gone
        return self._holders[word]

    def _sentences_in(self, seq: int) -> list[tuple[frozenset[str], bool]]:
        """The words of each, and whether it asks."""
        if seq not in self._sentences:
            said = sentences_of(self._log.texts([seq]).get(seq, ""))
            self._sentences[seq] = [(words_in(one), is_question(one)) for one in said]
        return self._sentences[seq]

    def _among(self, corpus: Corpus) -> Mask:
        among, gone = np.array(corpus.by_user.values), corpus.rows(self._gone)
        among[gone[gone != NONE]] = False
        return among

    @cached_property
    def _corpus(self) -> Corpus:
        """Kept, since inside a write each request loads it anew. It grows under the file's lock."""
        with self._index.corpus() as corpus:
            return corpus

    @cached_property
    def _digits(self) -> dict[int, str]:
        """Those of each message that may hold a forgotten number, run together."""
        said = (one for message in self._forgotten for one in sentences_of(message.text))
        numbers = {_NOT_DIGITS.sub("", word) for one in said for word in words_in(one)} - {""}
        # Each costs a pass over the texts, so many are looked for by their first digits alone.
        length = MOST_DIGITS if len(numbers) <= MOST_NUMBERS else 1
        starts = {number[:length] for number in numbers}
        texts = self._log.texts_with_digits(starts, Selection(role="user"))
        return {seq: _NOT_DIGITS.sub("", text) for seq, text in texts.items()}
