"""Reading by a model that can write facts: the prompt, and storing the answer."""

import json
from collections.abc import Iterator, Sequence
from typing import ClassVar

import structlog

from nca.configs import wording
from nca.memory_store.knowledge.calls import ModelProfile, Outcome
from nca.memory_store.knowledge.facts.records import Producer
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.reading import ratings
from nca.memory_store.knowledge.reading.batches import Excerpt, Size, unread_in
from nca.memory_store.knowledge.reading.checks import NAME_CHARACTERS, Checker, Reading
from nca.memory_store.knowledge.reading.commit import commit
from nca.memory_store.knowledge.reading.known_facts import known_for
from nca.memory_store.knowledge.reading.ratings import Rating
from nca.memory_store.text.excerpts import quoted

MOST_MESSAGES = 48
MOST_CHARACTERS = 24_000
KNOWN_CHARACTERS = 16_000
# Of an answer's room, what one message may come to.
ANSWER_TOKENS_PER_MESSAGE = 150
# A reading takes the place of all that was made of its messages, bar the user's corrections.
REPLACES: tuple[Producer, ...] = ("rules", "selection", "reading")

logger = structlog.get_logger()


def size_for(profile: ModelProfile) -> Size:
    messages = min(MOST_MESSAGES, profile.answer_tokens // ANSWER_TOKENS_PER_MESSAGE)
    return Size(messages, profile.characters(MOST_CHARACTERS, 0.55))


class ReadingCall:
    prompt: ClassVar = "reading"
    shape: ClassVar = Reading

    def __init__(
        self, knowledge: Knowledge, excerpts: Sequence[Excerpt], profile: ModelProfile
    ) -> None:
        self.tokens = profile.answer_tokens
        self._excerpts = {f"c{n}": excerpt for n, excerpt in enumerate(excerpts, start=1)}
        self._pieces = {f"m{n}": piece for n, piece in enumerate(unread_in(excerpts), start=1)}
        known = known_for(knowledge, unread_in(excerpts), profile.characters(KNOWN_CHARACTERS, 0.3))
        self._known = {f"f{n}": one for n, one in enumerate(known, start=1)}
        behind = {id for one in known for id in (one.change.source, *one.change.draws_on)}
        self._behind = knowledge.file.log.by_id(behind)
        settings = knowledge.file.settings.reading
        self.values = {
            "policy": "\n".join(
                wording("reading", name, subjects=subjects)
                for name, subjects in (("attend", settings.attend), ("never", settings.never))
                if subjects
            ),
            "known": "\n".join(f"{id} {one.line}" for id, one in self._known.items()) or "(none)",
            "conversations": "\n".join(self._transcript()),
        }

    def record(self, knowledge: Knowledge, answer: Reading) -> Outcome:
        pieces = list(self._pieces.values())
        context = [piece.message for one in self._excerpts.values() for piece in one.context]
        checker = Checker(self._pieces, self._known, [*context, *self._behind], answer)
        changes = list(checker.changes())
        stretches = [checker.stretch(id, excerpt) for id, excerpt in self._excerpts.items()]
        if checker.faults:
            logger.info("reading_checked", **checker.faults)
        # The ratings are averaged with the reflex's, which comes with the vectors.
        estimated = knowledge.search.attention.experiences(piece.message.seq for piece in pieces)
        knowledge.intake.encode([p.message for p in pieces if p.message.seq not in estimated])
        with knowledge.file.db.write():
            shown = {message.seq: message for message in (*context, *self._behind)}
            if {m.seq: m for m in knowledge.file.log.by_seq(shown)} != shown:
                return Outcome()
            if not (outcome := commit(knowledge, pieces, stretches, changes, REPLACES)):
                return Outcome()
            self._rate(knowledge, answer.ratings)
        knowledge.facts.vectors.catch_up()
        return outcome

    def put_off(self, knowledge: Knowledge) -> None:
        knowledge.file.pending.fail("read", [piece.message.seq for piece in self._pieces.values()])

    def _transcript(self) -> Iterator[str]:
        ids = {piece.message.seq: id for id, piece in self._pieces.items()}
        for id, excerpt in self._excerpts.items():
            yield f"## {id}"
            day = None
            for piece in (*excerpt.context, *excerpt.unread):
                message = piece.message
                if day != (day := message.at.date()):
                    yield f"[{day:%A} {day}]"
                speaker = f" {quoted(message.speaker, NAME_CHARACTERS)}" if message.speaker else ""
                part = " (part of a long message)" if piece.start or piece.rest else ""
                text = json.dumps(piece.text, ensure_ascii=False)
                yield f"{ids.get(message.seq, 'earlier')} {message.role}{speaker}{part}: {text}"

    def _rate(self, knowledge: Knowledge, marks: Sequence[Rating]) -> None:
        for rating in marks:
            if (piece := self._pieces.get(rating.message)) and piece.message.role == "user":
                seq = piece.message.seq
                reflex = knowledge.search.attention.experiences([seq]).get(seq)
                if reflex and reflex.producer != ratings.PRODUCER:
                    knowledge.search.attention.record(seq, ratings.rated(reflex, rating))
