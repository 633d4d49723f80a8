"""The reading by a model too weak to write facts: it picks sentences, and each is its own text."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, NamedTuple

from pydantic import Field

from nca.memory_store.knowledge.answers import Answer
from nca.memory_store.knowledge.calls import Outcome
from nca.memory_store.knowledge.facts.records import (
    CONFIDENCE,
    SECTION_OF,
    USER,
    Change,
    FactKind,
    digest,
)
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.reading.batches import Excerpt, Piece, Size, stretch_of, unread_in
from nca.memory_store.knowledge.reading.commit import commit
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.head import load_head
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.sentences import is_question, sentences
from nca.memory_store.text.words import content_words

SIZE = Size(messages=32, characters=6000, reply_characters=0)
# Such a model loses its place in a longer list.
MOST_SENTENCES = 8
# A shorter sentence seldom stands alone, and a longer one is seldom one fact.
FEWEST_WORDS = 2
LONGEST_SENTENCE = 240
# Such a model keeps nearly all that it is offered, so a trained head must be this sure that a
# sentence stands alone as a lasting fact.
LEAST_SURE = 0.9
TOKENS_PER_SENTENCE = 8

_SET_OFF = re.compile(r'[\n"“«「]')


Label = Literal["fact", "preference", "constraint", "instruction", "skip"]


class Selection(Answer):
    # Left to itself, such a model never ends the list.
    labels: list[Label] = Field(max_length=MOST_SENTENCES)


class Candidate(NamedTuple):
    message: LoggedMessage
    text: str
    score: float


class SelectionCall:
    prompt: ClassVar = "selection"
    shape: ClassVar = Selection

    def __init__(self, knowledge: Knowledge, excerpts: Sequence[Excerpt]) -> None:
        self._excerpts = excerpts
        # So weak a model cannot be trusted with what an operator has forbidden to note.
        found = () if knowledge.file.settings.reading.never else _candidates(knowledge, excerpts)
        self.offered = sorted(found, key=lambda one: -one.score)[:MOST_SENTENCES]
        self.tokens = TOKENS_PER_SENTENCE * (2 * MOST_SENTENCES)
        numbered = enumerate(self.offered, start=1)
        self.values = {"sentences": "\n".join(f"{n}. {quoted(one.text)}" for n, one in numbered)}

    def record(self, knowledge: Knowledge, answer: Selection) -> Outcome:
        pieces = unread_in(self._excerpts)
        labelled = zip(self.offered, answer.labels, strict=False)
        changes = [_as_fact(one, label) for one, label in labelled if label != "skip"]
        stretches = [stretch_of(excerpt, "selection") for excerpt in self._excerpts]
        with knowledge.file.db.write():
            return commit(knowledge, pieces, stretches, changes, ["selection"]) or Outcome()

    def put_off(self, knowledge: Knowledge) -> None:
        knowledge.file.pending.fail(
            "read", [piece.message.seq for piece in unread_in(self._excerpts)]
        )


def _candidates(knowledge: Knowledge, excerpts: Sequence[Excerpt]) -> list[Candidate]:
    pieces = [piece for piece in unread_in(excerpts) if piece.message.role == "user"]
    found = [(piece.message, text) for piece in pieces for text in _own_sentences(knowledge, piece)]
    if not found:
        return []
    head, texts = load_head("keeper", knowledge.search.encoder.name), [text for _, text in found]
    shares = head(texts, knowledge.search.vectors.embed(texts))[:, head.labels.index("keep")]
    return [
        Candidate(message, text, share)
        for (message, text), share in zip(found, shares.tolist(), strict=True)
        if share >= LEAST_SURE
    ]


def _own_sentences(knowledge: Knowledge, piece: Piece) -> Iterator[str]:
    """Less those that have given a fact. Such a model cannot tell what is pasted or quoted."""
    known = knowledge.facts.resting_on([piece.message.id])
    quotes = [fact.quote for fact in known if fact.producer != "selection"]
    own = "" if piece.start else _SET_OFF.split(piece.text.strip(), maxsplit=1)[0]
    for sentence in (own[start:end].strip() for start, end in sentences(own)):
        if (
            len(sentence) <= LONGEST_SENTENCE
            and len(content_words(sentence)) >= FEWEST_WORDS
            and not is_question(sentence)
            and not any(quote in sentence for quote in quotes)
        ):
            yield sentence


def _as_fact(candidate: Candidate, kind: FactKind) -> Change:
    message, sentence, _ = candidate
    return Change(
        matter=digest(message.id, sentence),
        version=digest(message.id, sentence),
        kind=kind,
        section=SECTION_OF[kind],
        text=sentence,
        quote=sentence,
        subject=message.speaker or USER,
        said_at=message.at,
        confidence=CONFIDENCE["selection"],
        producer="selection",
        source=message.id,
    )
