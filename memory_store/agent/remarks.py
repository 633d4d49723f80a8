"""What subminds read: a finished turn, and the user's remarks before one message, `now`."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from nca.memory_store.agent.memo import Memo
from nca.memory_store.agent.records import shortened_to
from nca.memory_store.agent.sentences import Remark, Sentence, Traits
from nca.memory_store.agent.traits import traits_of
from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.agenda import plans, taken_for_last_year
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.records import LoggedMessage, Query
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.text.sentences import split
from nca.memory_store.text.words import content_words, fold

READ_CHARACTERS = 4000
SENTENCE_CHARACTERS = 400
# A long text speaks of the user as it opens and as it closes.
OPENING_SENTENCES = 6
CLOSING_SENTENCES = 2
# Replies are among the hits, and are dropped.
HITS_READ = 40
MOST_REMARKS = 8
# A message with so many dates is a pasted timetable, and no commitment.
TIMETABLE_DATES = 5
LONGEST_PLAN = 27 * DAY
LATEST_MESSAGES = 20
MESSAGES_SEARCHED_FOR_CUES = 80
READ_OF_EARLIER = ("perception", "calls")

_WORD = re.compile(r"[^\W\d_]{3,}(?:'\w+)?")
_TRAITS_OF = {"constraint": ("firm", "lasting"), "fact": ("lasting",), "plan": ("intent", "due")}


class Remarks:
    """`subminds.contract.MemoryView` says what each read gives."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._file, self._log = knowledge.file, knowledge.file.log
        self._vectors, self._encoder = knowledge.search.vectors, knowledge.search.encoder
        self._turns = Memo[tuple[list[TurnRow], int]](1)
        self._sentences = Memo[list[Sentence]](3)
        self._alike = Memo[list[Remark]](2)

    @operation(repeatable=True)
    def turns_up_to(self, key: int, limit: int) -> tuple[list[TurnRow], int]:
        """That turn after the latest before it, and the epoch. Only its inspection is whole."""
        state = self._file.db.version().epoch, self._file.turns.progress_of(key)
        return self._turns.get((key, limit, state), lambda: self._turns_up_to(key, limit))

    @operation(repeatable=True)
    def read(self, text: str) -> list[Sentence]:
        return self._sentences.get(text, lambda: self._read(text))

    @operation(repeatable=True)
    def like(self, now: LoggedMessage, text: str) -> list[Remark]:
        state = self._file.db.version().epoch, self._knowledge.facts.stamp()
        return self._alike.get((now.id, text, state), lambda: self._like(now, text))

    @operation(repeatable=True)
    def word_likeness(self, one: str, other: str) -> float:
        first, second = (
            [word for word in _WORD.findall(text.lower()) if content_words(word)]
            for text in (one, other)
        )
        if not (first and second):
            return 0.0
        return float((self._vectors.embed(first) @ self._vectors.embed(second).T).max())

    @operation(repeatable=True)
    def naming(self, now: LoggedMessage, name: str) -> list[Remark]:
        named = re.compile(rf"\b{re.escape(fold(name))}\b")
        said = [
            (message, sentence)
            for message in self._recalled(now, name)
            for sentence in split(clipped(message.text, READ_CHARACTERS))
            if named.search(fold(sentence))
        ]
        # A fact may name whom its message calls "she", or knows by another name.
        spelled_out = {message.id for message, _ in said}
        linked = [
            (message, relation.text)
            for relation in self._knowledge.graph.relations([name], hops=1, limit=MOST_REMARKS)
            for message in self._log.by_id(relation.sources[-1:])
            if message.id not in spelled_out and _is_users_before(message, now)
        ]
        return self._remarks(now, [*said[:MOST_REMARKS], *linked])

    @operation(repeatable=True)
    def lately(self, now: LoggedMessage, since: datetime) -> list[Remark]:
        latest = [m for m in self._log.latest(now.at, LATEST_MESSAGES) if m.at >= since]
        told = [message for message in reversed(latest) if _is_users_before(message, now)]
        return self._remarks(now, [(m, sentence) for m in told for sentence in _ends_of(m.text)])

    @operation(repeatable=True)
    def due(self, now: LoggedMessage, since: datetime, until: datetime, near: str) -> list[Remark]:
        planned = [fact for fact in self._knowledge.facts.history() if _names_its_day(fact)]
        # A reading knows the day better than the rules for dates, and whether the plan stands.
        read = {id for fact in planned for id in fact.sources}
        window = (self._knowledge, since, until, now.at)
        dated = [*plans(*window), *taken_for_last_year(*window)]
        dates = Counter(plan.message.id for plan in dated)
        found = [
            (plan.message, _passage_with(plan.phrase, plan.message.text), plan.start)
            for plan in dated
            if plan.message.id not in read and dates[plan.message.id] < TIMETABLE_DATES
        ]
        found += [
            (message, fact.text, fact.happens_at.astimezone(message.at.tzinfo))
            for fact in planned
            if fact.happens_at
            and since <= fact.happens_at <= until
            and not _has_ended(fact, now.at)
            for message in self._log.by_id(fact.sources[-1:])
        ]
        found = sorted(
            (one for one in found if _is_users_before(one[0], now)), key=lambda one: one[2]
        )
        if not found:
            return []
        remarks = self._remarks(now, [one[:2] for one in found], self._vectors.embed([near])[0])
        return [r.model_copy(update={"due": one[2]}) for r, one in zip(remarks, found, strict=True)]

    @operation(repeatable=True)
    def cues_since(self, now: LoggedMessage, since: datetime) -> list[object]:
        """Of each turn, the cues in its inspection."""
        latest = self._log.latest(now.at, MESSAGES_SEARCHED_FOR_CUES)
        return self._file.turns.cues_of(one.seq for one in latest if one.at >= since)

    def _turns_up_to(self, key: int, limit: int) -> tuple[list[TurnRow], int]:
        table = self._file.turns
        with self._file.db.snapshot():
            if (turn := table.get(key)) is None:
                return [], 0
            earlier = table.recent(turn.conversation, limit - 1, before=key)
            turns = [*(_abridged(one, READ_OF_EARLIER) for one in earlier), _abridged(turn)]
            return turns, self._file.db.version().epoch

    def _read(self, text: str) -> list[Sentence]:
        if not (texts := _ends_of(text)):
            return []
        traits = traits_of(texts, list(self._vectors.embed(texts)), self._encoder)
        return [Sentence(text=one, traits=its) for one, its in zip(texts, traits, strict=True)]

    def _like(self, now: LoggedMessage, text: str) -> list[Remark]:
        messages = self._recalled(now, text)
        (wanted,) = self._vectors.embed([text])
        whole = self._vectors.of(message.seq for message in messages)
        nearest = self._vectors.nearest_sentences(messages, wanted[None])
        found = [
            (message, *nearest.get(message.seq, (message.text, whole[message.seq])))
            for message in messages
            if message.seq in whole
        ]
        found.sort(key=lambda one: -float(one[2] @ wanted))
        # A limit matters to things that are hardly like it, so nearer remarks must leave it room.
        related = self._knowledge.facts.related(text, now.at, HITS_READ, wanted[None])
        limits = {id for fact in related if fact.kind == "constraint" for id in fact.sources}
        found[MOST_REMARKS:] = [one for one in found[MOST_REMARKS:] if one[0].id in limits]
        return self._remarks(now, [one[:2] for one in found], wanted, [one[2] for one in found])

    def _recalled(self, now: LoggedMessage, text: str) -> list[LoggedMessage]:
        query = Query(text=text, at=now.at, limit=HITS_READ, exclude=frozenset([now.id]), wide=True)
        found = self._knowledge.recall.candidates(query)
        return [one.message for one in found if _is_users_before(one.message, now)]

    def _remarks(
        self,
        now: LoggedMessage,
        said: Sequence[tuple[LoggedMessage, str]],
        near: Vectors | None = None,
        vectors: Sequence[Vectors] | None = None,
    ) -> list[Remark]:
        if not said:
            return []
        texts = [clipped(text.strip(), SENTENCE_CHARACTERS) for _, text in said]
        vectors = vectors or list(self._vectors.embed(texts))
        facts = self._knowledge.facts.resting_on({message.id for message, _ in said})
        return [
            Remark(
                text=text,
                traits=_as_read(traits, read),
                holds=not read or any(not _has_ended(fact, now.at) for fact in read),
                id=message.id,
                conversation=message.conversation,
                at=message.at,
                likeness=0.0 if near is None else float(vector @ near),
            )
            for (message, _), text, vector, traits in zip(
                said, texts, vectors, traits_of(texts, vectors, self._encoder), strict=True
            )
            for read in [[fact for fact in facts if _rests_on(fact, message, text)]]
        ]


def _abridged(turn: TurnRow, parts: Sequence[str] | None = None) -> TurnRow:
    message, reply = (
        one and shortened_to(READ_CHARACTERS, one) for one in (turn.message, turn.reply)
    )
    whole = turn.inspection or {}
    inspection = {name: whole[name] for name in parts or whole if name in whole}
    return turn.model_copy(update={"message": message, "reply": reply, "inspection": inspection})


def _ends_of(text: str) -> list[str]:
    sentences = [clipped(one, SENTENCE_CHARACTERS) for one in split(clipped(text, READ_CHARACTERS))]
    del sentences[OPENING_SENTENCES:-CLOSING_SENTENCES]
    return sentences


def _passage_with(phrase: str, text: str) -> str:
    """With the sentence before, if it is as bare as "I must answer by Friday"."""
    sentences = split(text)
    place = next((place for place, one in enumerate(sentences) if phrase in one), 0)
    is_short = len(sentences[place].split()) - len(phrase.split()) < 6
    return " ".join(sentences[max(0, place - is_short) : place + 1])


def _is_users_before(message: LoggedMessage, now: LoggedMessage) -> bool:
    is_another = message.speaker and now.speaker and message.speaker != now.speaker
    is_before = (message.at, message.seq) < (now.at, now.seq)
    return message.role == "user" and is_before and not is_another


def _rests_on(fact: Fact, message: LoggedMessage, sentence: str) -> bool:
    quoted = fact.quote in sentence or sentence in fact.quote or sentence == fact.text
    return message.id in fact.sources and quoted


def _names_its_day(fact: Fact) -> bool:
    """A plan for "June" starts on the first, and is not due then."""
    if fact.kind != "plan" or fact.happens_at is None:
        return False
    return fact.valid_to is None or fact.valid_to - fact.happens_at < LONGEST_PLAN


def _has_ended(fact: Fact, now: datetime) -> bool:
    """By somebody's word, and before the message at `now`, which may be that word."""
    return bool((fact.ending or fact.superseded_by) and fact.valid_to and fact.valid_to < now)


def _as_read(traits: Traits, facts: Sequence[Fact]) -> Traits:
    """A model's reading outranks the head's guess."""
    for fact in (fact for fact in facts if fact.producer in ("reading", "user")):
        traits = traits._replace(own=1.0, **dict.fromkeys(_TRAITS_OF.get(fact.kind, ()), 1.0))
    return traits
