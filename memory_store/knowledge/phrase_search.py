"""The messages that a few words refer to, such as "the flood" in "because of the flood"."""

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Rows
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.entries import terms_of
from nca.memory_store.search.postings import rarity
from nca.memory_store.search.search import Search
from nca.memory_store.text.topics import subject_words

MOST_WORDS = 12
MOST_FOUND = 6
# Of the words' weight, the share that a message must hold to be the one meant.
LEAST_SHARE = 0.5
# By meaning alone, for "the holiday" when the message said "our trip to Crete".
LEAST_COSINE = 0.3


class PhraseSearch:
    """Each method gives what people said up to a moment: best first, and then newest first."""

    def __init__(self, search: Search) -> None:
        self._index = search.index
        self._vectors = search.vectors

    def by_words(self, phrase: str, until: float) -> list[int]:
        with self._index.corpus() as corpus:
            terms = terms_of(subject_words(phrase)[:MOST_WORDS])
            matches = [passages for passages, _ in corpus.postings.matches(terms)]
            if not any(map(len, matches)):
                return []
            held = [np.unique(corpus.owner.values[passages]) for passages in matches]
            weights = [rarity(len(rows), len(corpus)) for rows in held]
            rows, places = np.unique(np.concatenate(held), return_inverse=True)
            shares = np.bincount(places, np.repeat(weights, list(map(len, held)))) / sum(weights)
            return _best(corpus, rows[shares >= LEAST_SHARE], shares[shares >= LEAST_SHARE], until)

    def by_meaning(self, phrase: str, until: float) -> list[int]:
        vectors = self._vectors.embed([phrase])
        with self._index.corpus() as corpus:
            said = corpus.by_user.values & (corpus.said_at.values <= until)
            rows, cosines = corpus.nearest(vectors, said)
            is_near = cosines >= LEAST_COSINE
            return _best(corpus, rows[is_near], cosines[is_near], until)


def _best(corpus: Corpus, rows: Rows, scores: NDArray[np.floating], until: float) -> list[int]:
    said_at = corpus.said_at.values[rows]
    order = np.lexsort((-said_at, -scores))
    order = order[(corpus.by_user.values[rows] & (said_at <= until))[order]][:MOST_FOUND]
    return [int(seq) for seq in corpus.seq.values[rows[order]]]
