"""From a query to the memories that bear on it."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice
from typing import Protocol

import numpy as np
import structlog

from nca.memory_store.errors import StorageError
from nca.memory_store.records import Experience, Hit, Query
from nca.memory_store.search import conflicts
from nca.memory_store.search.column import Floats, Mask, Rows
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.encoding import encode_query
from nca.memory_store.search.evidence import Evidence
from nca.memory_store.search.matching import match_words
from nca.memory_store.search.question import Question, read
from nca.memory_store.search.search import Search
from nca.memory_store.search.segment import NONE
from nca.memory_store.search.shortlist import SPARE, Candidate, Match, shortlist
from nca.memory_store.storage.log import Selection
from nca.memory_store.text.words import content_words

ALIAS_SHARE = 0.8
JUST_AHEAD = 1.01
# In spotlight, each step of a memory's intensity adds this share to its score.
RESONANCE = 0.25
# And a question keeps only evidence that scores this share of the best, and only so much of it.
SPOTLIGHT_SHARE = 0.5
SPOTLIGHT_EVIDENCE = 3

_CALM = Experience()

logger = structlog.get_logger()


class EntityLinks(Protocol):
    def aliases(self, text: str) -> list[str]:
        """Other names of the entities that a text names."""

    def activation(
        self, text: str, seeds: Iterable[str], as_of: datetime | None
    ) -> Mapping[int, float]:
        """How strongly each message is reached from those entities, and from `seeds`."""


class FactHistory(Protocol):
    def superseded(self, seqs: Iterable[int], at: datetime) -> Mapping[int, set[int]]:
        """For each message that says something untrue by `at`, those that say what is true."""


class EpisodeOrder(Protocol):
    def asked_about(self, text: str, at: datetime) -> Mapping[int, float]:
        """For "what were we doing before X?", or after it, the messages of that episode."""


class Recall:
    """Ranks by the index, and by what the layer above knows of entities, facts and episodes."""

    def __init__(
        self, search: Search, graph: EntityLinks, facts: FactHistory, episodes: EpisodeOrder
    ) -> None:
        self._log = search.file.log
        self._index = search.index
        self._vectors = search.vectors
        self._attention = search.attention
        self._settings = search.file.settings
        self._graph = graph
        self._facts = facts
        self._episodes = episodes

    def __call__(self, query: Query) -> list[Hit]:
        """Best first, and empty if nothing bears on the query."""
        return [candidate.hit() for candidate in self.candidates(query)]

    def candidates(self, query: Query) -> list[Candidate]:
        with self._index.corpus() as corpus:
            if not len(corpus):
                return []
            question = read(query, self._settings.zone, corpus.speakers_called)
        # The file is not held meanwhile, since encoding is the slow part.
        vectors = self._encoded(question)
        with self._index.corpus() as corpus:
            if not (visible := self._visible(corpus, query)).any():
                return []
            evidence = self._evidence(corpus, visible, query, question, vectors)
            ranked = shortlist(corpus, question, evidence, self._settings.search, query)
            candidates = self._weighed(ranked, query)
        candidates = self._reconciled(candidates, query, question, vectors)
        if query.mode == "spotlight":
            candidates = self._narrowed(candidates, query.asked and question.asks)
        return candidates[: query.limit]

    def _encoded(self, question: Question) -> Vectors | None:
        try:
            self._vectors.reencode()
            return encode_query(question.wordings, self._vectors.embed)
        except StorageError:
            raise
        except Exception as error:  # an encoder may be the caller's own, and fail in any way
            logger.warning("recall_by_words_alone", error=type(error).__name__)
            return None

    def _evidence(
        self,
        corpus: Corpus,
        visible: Mask,
        query: Query,
        question: Question,
        vectors: Vectors | None,
    ) -> Evidence:
        weights, text = self._settings.search.weights, question.text
        until = query.as_of or query.at
        shares = dict.fromkeys(question.words, 1.0)
        links: dict[str, Mapping[int, float]] = {}
        if weights.graph:
            aliases = content_words(" ".join(self._graph.aliases(text)))
            shares = dict.fromkeys(aliases, ALIAS_SHARE) | shares
            seeds = (*query.seeds, *(question.speakers if question.vague else ()))
            links["graph"] = self._graph.activation(text, seeds, query.as_of)
        # "What did Ana do after the trip?" asks about her life, not the order of a conversation.
        if weights.episode and vectors is not None and not question.speakers:
            links["episode"] = self._episodes.asked_about(text, until)
        if not weights.meaning:
            vectors = None

        def sentence_cosines(rows: Rows) -> Floats:
            seqs = corpus.seq.values[rows]
            encoded = seqs[corpus.is_encoded(rows)].tolist()
            found = {} if vectors is None else self._vectors.sentence_cosines(encoded, vectors)
            return np.array([found.get(seq, 0) for seq in seqs.tolist()], np.float32)

        words = match_words(corpus, shares if weights.words else {}, visible)
        return Evidence.of(corpus, question, visible, words, vectors, links, sentence_cosines)

    def _visible(self, corpus: Corpus, query: Query) -> Mask:
        visible = self._log.scope.mask(corpus.seq.values)
        if query.as_of:
            visible &= corpus.said_at.values <= query.as_of.timestamp()
        if query.since:
            visible &= corpus.said_at.values >= query.since.timestamp()
        if query.before:
            visible &= corpus.said_at.values < query.before.timestamp()
        if query.conversation is not None:
            said_in = self._log.seqs(Selection(conversation=query.conversation))
            visible &= np.isin(corpus.seq.values, said_in)
        if query.exclude:
            rows = corpus.rows(self._log.seqs_of(query.exclude).values())
            visible[rows[rows != NONE]] = False
        return visible

    def _weighed(self, ranked: Iterator[Match], query: Query) -> list[Candidate]:
        """The best with their salience, which is costly enough to be read only for a few."""
        ntas = self._settings.ntas
        wanted = query.limit + SPARE
        candidates: list[Candidate] = []
        while (ntas.strict or len(candidates) < query.limit) and (
            matches := {match.seq: match for match in islice(ranked, wanted)}
        ):
            saliences = self._attention.saliences(matches, query.at)
            if ntas.strict or not query.asked:
                saliences = {seq: s for seq, s in saliences.items() if s >= ntas.dormant_below}
            for message in self._log.by_seq(saliences):
                salience, match = saliences[message.seq], matches[message.seq]
                prior = salience if ntas.strict else 1 + ntas.prior * (2 * salience - 1)
                factors = {"relevance": match.relevance, "prior": prior}
                candidates.append(Candidate(match, message, salience, factors))
        return _best_first(candidates)

    def _reconciled(
        self, candidates: list[Candidate], query: Query, question: Question, vectors: Vectors | None
    ) -> list[Candidate]:
        leaders = [one for one in candidates[: conflicts.LEADERS] if one.match.first_hand]
        if len(leaders) < 2 or question.era is None or not self._settings.search.reconcile:
            return candidates
        now = min(query.as_of or query.at, query.at)
        successors = self._facts.superseded([one.message.seq for one in leaders], now)
        # A message may state several things. Of those that replaced them, the best match counts.
        worst_first = sorted(candidates, key=_direct_match)
        superseded = {
            old: one.message.seq
            for old, newer in successors.items()
            for one in worst_first
            if one.message.seq in newer
        }
        # The others replaced something that was not asked about, however alike they read.
        first = leaders[0].message.seq
        aside = successors.get(first, set()) - {superseded.get(first)}
        leaders = [one for one in leaders if one.message.seq not in aside]
        messages = [one.message for one in leaders]
        nearest = {} if vectors is None else self._vectors.nearest_sentences(messages, vectors)
        statements = [
            conflicts.Statement(one, *nearest.get(one.message.seq, (one.passage, one.match.vector)))
            for one in leaders
        ]
        chosen = conflicts.preferred(statements, question, superseded).candidate
        # Each `seq` that must go ahead of some score.
        ahead = {} if chosen is leaders[0] else {chosen.message.seq: leaders[0].score}
        if question.era == "present":
            for outdated in leaders:
                if newer := superseded.get(outdated.message.seq):
                    ahead.setdefault(newer, outdated.score)
        return _best_first(
            one.times("era", JUST_AHEAD * score / one.score)
            if (score := ahead.get(one.message.seq, 0)) >= one.score > 0
            else one
            for one in candidates
        )

    def _narrowed(self, candidates: list[Candidate], factual: bool) -> list[Candidate]:
        """A factual question keeps its best evidence. Otherwise one memory, the most felt."""
        if factual:
            best = candidates[:SPOTLIGHT_EVIDENCE]
            return [one for one in best if one.score >= SPOTLIGHT_SHARE * best[0].score]
        felt = self._attention.experiences(one.message.seq for one in candidates)
        return _best_first(
            one.times("resonance", 1 + RESONANCE * (felt.get(one.message.seq, _CALM).intensity - 1))
            for one in candidates
        )[:1]


def _direct_match(candidate: Candidate) -> float:
    """Without links, which count for more the less a message has the question's words."""
    parts = candidate.match.parts
    return sum(parts.get(name, 0.0) for name in ("words", "meaning", "sentence"))


def _best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda one: (one.score, one.message.seq), reverse=True)
