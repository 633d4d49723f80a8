"""From a query to the memories that bear on it."""

import numpy as np
import structlog

from nca.memory_store.attention import Attention
from nca.memory_store.language.words import content_words
from nca.memory_store.log import Log
from nca.memory_store.records import Hit, Query
from nca.memory_store.search.column import best
from nca.memory_store.search.entries import terms_of
from nca.memory_store.search.index import SearchIndex
from nca.memory_store.search.postings import rarity
from nca.memory_store.settings import MemorySettings

logger = structlog.get_logger()


class Recall:
    def __init__(
        self,
        log: Log,
        index: SearchIndex,
        attention: Attention,
        graph: object,
        facts: object,
        episodes: object,
        settings: MemorySettings,
    ) -> None:
        self._log = log
        self._index = index
        self._attention = attention
        self._settings = settings

    def __call__(self, query: Query) -> list[Hit]:
        texts = [query.text, *query.also]
        try:
            vectors = self._index.embed(texts)
        except Exception as error:  # an encoder may be the caller's own, and fail in any way
            logger.warning("recall_by_words_alone", error=type(error).__name__)
            vectors = None
        with self._index.corpus() as corpus:
            if not len(corpus):
                return []
            words = np.zeros(len(corpus.passages), np.float32)
            for term in set(terms_of(content_words(" ".join(texts)))):
                rows, fullness = corpus.postings.matches(term)
                words[rows] += fullness * rarity(len(rows), len(words))
            meaning = words * 0 if vectors is None else corpus.cosines(vectors)
            fused = (0.4 * words / max(words.max(), 1e-9) + meaning) * (
                (meaning > 0.3) | (words > 0)
            )
            scores = corpus.by_message(fused)
            if query.as_of:
                scores[corpus.said_at.values > query.as_of.timestamp()] = 0
            if query.since:
                scores[corpus.said_at.values < query.since.timestamp()] = 0
            seqs = corpus.seq.values[best(scores, query.limit + len(query.exclude))].tolist()
            saliences = self._attention.saliences(seqs, query.at)
            hits = []
            for message in self._log.by_seq(seqs):
                dormant = saliences[message.seq] < self._settings.ntas.dormant_below
                if message.id in query.exclude or (dormant and not query.asked):
                    continue
                (row,) = corpus.rows([message.seq])
                own = corpus.passages_of(row)
                place = corpus.passages.values[own][fused[own].argmax()]
                hits.append(
                    Hit(
                        **message.model_dump(exclude={"seq", "position"}),
                        score=float(scores[row]),
                        salience=saliences[message.seq],
                        why={
                            "words": float(words[own].max()),
                            "meaning": float(meaning[own].max()),
                        },
                        passage=message.text[place["start"] : place["end"]].strip(),
                    )
                )
        hits.sort(key=lambda hit: -hit.score)
        return hits[: 1 if query.mode == "spotlight" else query.limit]
