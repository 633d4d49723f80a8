"""How near a sentence comes to a forgotten message in meaning."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
import structlog

from nca.memory_store.forgetting.provenance import Seen
from nca.memory_store.forgetting.wording import is_english, sentences_of, words_in
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.encoder import MODELS, Vectors, load_encoder
from nca.memory_store.text.sentences import ONE_THOUGHT_CHARACTERS, is_question

# Of a long message, so many sentences are compared by meaning. All are by their words.
MOST_SENTENCES = {"user": 256, "assistant": 8, "tool": 8}
# A model says like things of its own accord, as does an answer to a like question.
HANDICAP = 0.25
ON_TOPIC = 0.25
MOST_RIVALS = 32
# A sentence that comes almost as near to something that stays may rest on that.
RIVAL_MARGIN = 0.08

logger = structlog.get_logger()


class _Space:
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


class _Claims:
    """Forgotten sentences, with what the user said that stays and is most like them."""

    def __init__(
        self,
        space: _Space,
        owned: Sequence[tuple[int, str, float]],
        rivals: Callable[[], list[str]],
    ) -> None:
        self._space = space
        self._owners = np.array([owner for owner, _, _ in owned], np.intp)
        self._handicaps = np.array([handicap for _, _, handicap in owned], np.float32)
        self._texts = [text for _, text, _ in owned]
        self._rival_texts = rivals

    @cached_property
    def vectors(self) -> Vectors | None:
        return self._space.vectors(self._texts)

    @cached_property
    def _rivals(self) -> Vectors | None:
        return self._space.vectors(self._rival_texts())

    def nearness(self, sentences: Sequence[str], seen: Seen) -> list[float]:
        visible = np.array([seen >> owner & 1 for owner in self._owners.tolist()], np.bool_)
        vectors = self._space.vectors(sentences) if visible.any() else None
        if vectors is None or self.vectors is None:
            return [0.0] * len(sentences)
        near = (vectors @ self.vectors.T - self._handicaps)[:, visible].max(axis=1)
        if near.max() > ON_TOPIC and self._rivals is not None:
            near[(vectors @ self._rivals.T).max(axis=1) + RIVAL_MARGIN >= near] = 0
        return [float(one) for one in near]


class Meaning:
    """The English encoder makes nonsense of other languages, so the multilingual one steps in."""

    def __init__(self, parts: Parts, forgotten: Sequence[LoggedMessage], kept: str) -> None:
        self._parts = parts
        self._forgotten = forgotten
        self._kept = kept
        self._own = _Space(parts.index.embed)
        self._knows_only_english = parts.encoder.name == MODELS["english"].repo
        native: list[tuple[int, str, float]] = []
        foreign: list[tuple[int, str, float]] = []
        for owner, message in enumerate(forgotten):
            claims = foreign if self._is_foreign(message.text) else native
            claims += [(owner, *claim) for claim in _claims_of(message)]
        other = _Space(load_encoder("multilingual").encode)
        self._native = _Claims(self._own, native, lambda: self._rivals)
        self._foreign = _Claims(other, foreign, lambda: self._rivals)
        self._all = _Claims(other, native + foreign, lambda: self._rivals)

    def nearness(self, text: str, sentences: Sequence[str], seen: Seen) -> list[float]:
        """A cosine for each of its sentences, or 0 where a message that stays accounts for it."""
        if self._is_foreign(text):
            return self._all.nearness(sentences, seen)
        both = (claims.nearness(sentences, seen) for claims in (self._native, self._foreign))
        return list(map(max, *both))

    def is_on_topic(self, text: str, seq: int) -> bool:
        """By the vector that the index has for the message, which costs no encoding."""
        if (vector := self._parts.index.vectors([seq]).get(seq)) is None:
            return False
        if len(text) <= ONE_THOUGHT_CHARACTERS:
            self._own.known.setdefault(text.strip(), vector)
        claims = self._native.vectors
        return claims is not None and bool((claims @ vector).max() >= ON_TOPIC)

    def _is_foreign(self, text: str) -> bool:
        return self._knows_only_english and not is_english(text)

    @cached_property
    def _rivals(self) -> list[str]:
        index, rivals = self._parts.index, sentences_of(self._kept)[: MOST_SENTENCES["user"]]
        rows = self._parts.db.read(
            "SELECT seq FROM messages WHERE role = 'user' AND NOT superseded"
        )
        others = index.vectors(seq for (seq,) in rows)
        gone = [
            others.pop(one.seq) for one in self._forgotten if one.position and one.seq in others
        ]
        if gone and others:
            near = (
                np.stack(list(others.values())) @ np.stack(gone[: MOST_SENTENCES["user"]]).T
            ).max(axis=1)
            nearest = np.array(list(others))[np.argsort(-near)[:MOST_RIVALS]]
            for message in self._parts.log.by_seq(nearest.tolist()):
                said = sentences_of(message.text)[: MOST_SENTENCES["assistant"]]
                rivals += [sentence for sentence in said if not is_question(sentence)]
        return rivals


def nearest_cosines(parts: Parts, seqs: Sequence[int], text: str) -> dict[int, float]:
    """How near each message, or its nearest sentence, comes to a text."""
    if (query := _Space(parts.index.embed).vectors([text])) is None:
        return {}
    whole = {seq: float(vector @ query[0]) for seq, vector in parts.index.vectors(seqs).items()}
    return whole | parts.index.sentence_cosines(seqs, query)


def _claims_of(message: LoggedMessage) -> list[tuple[str, float]]:
    said = [one for one in dict.fromkeys(sentences_of(message.text)) if words_in(one)]
    return [
        (one, HANDICAP if message.role != "user" or is_question(one) else 0.0)
        for one in said[: MOST_SENTENCES[message.role]]
    ]
