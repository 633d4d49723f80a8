"""How near a sentence comes to a forgotten message in meaning."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import structlog

from nca.memory_store.forgetting.by_words import is_english, sentences_of, words_in
from nca.memory_store.forgetting.provenance import Seen
from nca.memory_store.forgetting.still_said import StillSaid
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.encoder import MODELS, Vectors, load_encoder
from nca.memory_store.search.search import Search
from nca.memory_store.text.sentences import UNSPLIT_CHARACTERS, is_question

# Of a long message, so many sentences are compared by meaning. All are by their words.
MOST_SENTENCES = {"user": 256, "assistant": 8, "tool": 8}
# A model says like things of its own accord, as does an answer to a like question.
HANDICAP = 0.25
ON_TOPIC = 0.25
MOST_REMAINING = 32
# A sentence that comes almost as near to something that stays may rest on that.
REMAINING_MARGIN = 0.08

logger = structlog.get_logger()


class _Vectors:
    """One encoder's vectors, each made once. It gives None from the first failure on."""

    def __init__(self, embed: Callable[[Sequence[str]], Vectors]) -> None:
        self.known: dict[str, Vectors] = {}
        self._embed = embed
        self._has_failed = False

    def vectors(self, texts: Sequence[str]) -> Vectors | None:
        if self._has_failed or not texts:
            return None
        try:
            if missing := list({text for text in texts if text not in self.known}):
                self.known.update(zip(missing, self._embed(missing), strict=True))
        except Exception as error:  # an encoder may be the caller's own, and fail in any way
            logger.warning("forgetting_by_words_alone", error=type(error).__name__)
            self._has_failed = True
            return None
        return np.stack([self.known[text] for text in texts])


class _ForgottenSentences:
    """Forgotten sentences, with what the user said that stays and is most like them."""

    def __init__(
        self,
        space: _Vectors,
        owned: Sequence[tuple[int, str, float]],
        remaining: Callable[[], list[str]],
    ) -> None:
        self._space = space
        self._owners = np.array([owner for owner, _, _ in owned], np.intp)
        self._handicaps = np.array([handicap for _, _, handicap in owned], np.float32)
        self._texts = [text for _, text, _ in owned]
        self._remaining_texts = remaining

    @cached_property
    def vectors(self) -> Vectors | None:
        return self._space.vectors(self._texts)

    @cached_property
    def _remaining(self) -> Vectors | None:
        return self._space.vectors(self._remaining_texts())

    def nearness(self, sentences: Sequence[str], seen: Seen) -> list[float]:
        visible = np.array([seen >> owner & 1 for owner in self._owners.tolist()], np.bool_)
        vectors = self._space.vectors(sentences) if visible.any() else None
        if vectors is None or self.vectors is None:
            return [0.0] * len(sentences)
        near = (vectors @ self.vectors.T - self._handicaps)[:, visible].max(axis=1)
        if near.max() > ON_TOPIC and self._remaining is not None:
            near[(vectors @ self._remaining.T).max(axis=1) + REMAINING_MARGIN >= near] = 0
        return [float(one) for one in near]


class Meaning:
    """The English encoder makes nonsense of other languages, so the multilingual one steps in."""

    def __init__(
        self, search: Search, forgotten: Sequence[LoggedMessage], still_said: StillSaid, kept: str
    ) -> None:
        self._still_said = still_said
        self._search = search
        self._forgotten = forgotten
        self._kept = kept
        self._own = _Vectors(search.vectors.embed)
        self._knows_only_english = search.encoder.name == MODELS["english"].repo
        native: list[tuple[int, str, float]] = []
        foreign: list[tuple[int, str, float]] = []
        for owner, message in enumerate(forgotten):
            group = foreign if self._is_foreign(message.text) else native
            group += [(owner, *sentence) for sentence in _sentences_to_compare(message)]
        other = _Vectors(load_encoder("multilingual").encode)
        self._native = _ForgottenSentences(self._own, native, lambda: self._remaining)
        self._foreign = _ForgottenSentences(other, foreign, lambda: self._remaining)
        self._all = _ForgottenSentences(other, native + foreign, lambda: self._remaining)

    def nearness(self, text: str, sentences: Sequence[str], seen: Seen) -> list[float]:
        """A cosine for each of its sentences, or 0 where a message that stays accounts for it."""
        if self._is_foreign(text):
            return self._all.nearness(sentences, seen)
        both = (group.nearness(sentences, seen) for group in (self._native, self._foreign))
        return list(map(max, *both))

    def is_on_topic(self, text: str, seq: int) -> bool:
        """By the vector that the index has for the message, which costs no encoding."""
        if (vector := self._search.vectors.of([seq]).get(seq)) is None:
            return False
        if len(text) <= UNSPLIT_CHARACTERS:
            self._own.known.setdefault(text.strip(), vector)
        forgotten = self._native.vectors
        return forgotten is not None and bool((forgotten @ vector).max() >= ON_TOPIC)

    def _is_foreign(self, text: str) -> bool:
        return self._knows_only_english and not is_english(text)

    @cached_property
    def _remaining(self) -> list[str]:
        remaining = sentences_of(self._kept)[: MOST_SENTENCES["user"]]
        seqs = [one.seq for one in self._forgotten if one.position and one.role == "user"]
        if gone := list(self._search.vectors.of(seqs).values())[: MOST_SENTENCES["user"]]:
            for message in self._still_said.nearest(np.stack(gone), MOST_REMAINING):
                said = sentences_of(message.text)[: MOST_SENTENCES["assistant"]]
                remaining += [sentence for sentence in said if not is_question(sentence)]
        return remaining


def nearest_cosines(search: Search, seqs: Sequence[int], text: str) -> dict[int, float]:
    """How near each message, or its nearest sentence, comes to a text."""
    if (query := _Vectors(search.vectors.embed).vectors([text])) is None:
        return {}
    whole = {seq: float(vector @ query[0]) for seq, vector in search.vectors.of(seqs).items()}
    return whole | search.vectors.sentence_cosines(seqs, query)


def _sentences_to_compare(message: LoggedMessage) -> list[tuple[str, float]]:
    said = [one for one in dict.fromkeys(sentences_of(message.text)) if words_in(one)]
    return [
        (one, HANDICAP if message.role != "user" or is_question(one) else 0.0)
        for one in said[: MOST_SENTENCES[message.role]]
    ]
