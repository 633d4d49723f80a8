"""What a question finds out about the whole memory, before any message is ranked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nca.memory_store.search.column import Floats, Mask, Rows, scaled
from nca.memory_store.search.corpus import Corpus
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.matching import Words, match_sessions
from nca.memory_store.search.question import Question
from nca.memory_store.search.segment import NONE

ONLY_ASKS = 0.9
OTHER_NAMED_SPEAKER = 0.6


class Link(NamedTuple):
    """The rows that the graph or the episodes reach, in order."""

    rows: Rows
    strengths: Floats

    @classmethod
    def of(cls, corpus: Corpus, by_seq: Mapping[int, float]) -> Self:
        rows, strengths = corpus.rows(by_seq), np.array(list(by_seq.values()), np.float32)
        order = np.argsort(rows)[np.count_nonzero(rows == NONE) :]
        return cls(rows[order], strengths[order])


@dataclass(frozen=True)
class Evidence:
    """Each mask has an item for every message, and `sessions` one for every session."""

    visible: Mask
    words: Words
    queries: Vectors | None
    links: Mapping[str, Link]
    sentence_cosines: Callable[[Rows], Floats]
    # How much it counts that each of those named said a message.
    speakers: Mapping[int, float]
    reply: Mask
    # Neither a reply nor a bare question, unless those are asked for.
    first_hand: Mask
    sessions: Floats

    @classmethod
    def of(
        cls,
        corpus: Corpus,
        question: Question,
        visible: Mask,
        words: Words,
        queries: Vectors | None,
        links: Mapping[str, Mapping[int, float]],
        sentence_cosines: Callable[[Rows], Floats],
    ) -> Self:
        # Of several people named, the first is most often the one asked about.
        named = [corpus.speakers[name] for name in question.speakers if name in corpus.speakers]
        speakers = dict.fromkeys(named, OTHER_NAMED_SPEAKER) | dict.fromkeys(named[:1], 1.0)
        reply = np.zeros(len(corpus), np.bool_)
        if not question.wants_replies:
            reply = ~(corpus.by_user.values | corpus.by_tool.values)
            for speaker in speakers:
                reply &= corpus.speaker.values != speaker
        tells = True if question.wants_questions else corpus.asks.values < ONLY_ASKS
        return cls(
            visible=visible,
            words=words,
            queries=queries,
            links={name: Link.of(corpus, link) for name, link in links.items() if link},
            sentence_cosines=sentence_cosines,
            speakers=speakers,
            reply=reply,
            first_hand=~reply & tells,
            sessions=scaled(match_sessions(corpus, words.terms)) * together(question),
        )


def together(question: Question) -> np.float32:
    """How far its evidence can be expected to lie in one place. A slight doubt costs little."""
    return np.float32(1 - question.spread**2)
