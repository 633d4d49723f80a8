"""What the subminds study: a finished turn, and a read-only view of the memory before it."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from nca.memory_store.agent.sentences import Remark, Sentence, Traits
from nca.memory_store.agent.traits import traits_of
from nca.memory_store.clock import DAY
from nca.memory_store.jobs import Memory
from nca.memory_store.knowledge.agenda import plans, taken_for_last_year
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.records import LoggedMessage, Query
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.text.sentences import split
from nca.memory_store.text.words import content_words, fold
from nca.memory_store.turns import Turns
from nca.runtime.loop.records import TurnDetails
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue, Exchange, FinishedTurn

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

EARLIER_EXCHANGES = 6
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

_WORD = re.compile(r"[^\W\d_]{3,}(?:'\w+)?")
_TRAITS_OF = {"constraint": ("firm", "lasting"), "fact": ("lasting",), "plan": ("intent", "due")}


def checks_leads(settings: Settings) -> bool:
    """The embedded model is too small to judge a lead, and too slow to do so by the next turn."""
    return settings.background.enabled and not (settings.light or settings.reasoner).is_embedded


def finished_turn(parts: "Parts", key: int) -> tuple[FinishedTurn, int] | None:
    """With the epoch that it was read in."""
    with parts.db.snapshot():
        turns = Turns(parts)
        if (turn := turns.get(key)) is None:
            return None
        workings = TurnDetails.stored(turn.inspection)
        if (exchange := _exchange(turn, workings)) is None:
            return None
        recent = turns.recent(turn.conversation, EARLIER_EXCHANGES + 1)
        earlier = [(one, TurnDetails.stored(one.inspection)) for one in recent if one.key < key]
        finished = FinishedTurn(
            **dict(exchange),
            number=turn.number,
            mode=workings.mode,
            hits=workings.hits,
            used_tools=bool(workings.calls) or any(before.calls for _, before in earlier),
            earlier=tuple(filter(None, (_exchange(*one) for one in earlier))),
        )
        return finished, parts.db.version().epoch


class TurnView:
    """The subminds' `MemoryView`, as of one message."""

    def __init__(self, memory: Memory, message: LoggedMessage, submind: str) -> None:
        self._memory = memory
        self._submind = submind
        self._message = message

    async def read(self, text: str) -> list[Sentence]:
        return await self._memory.run(_read, text)

    async def like(self, text: str) -> list[Remark]:
        return await self._memory.run(_like, self._message, text)

    async def word_likeness(self, one: str, other: str) -> float:
        return await self._memory.run(_word_likeness, one, other)

    async def naming(self, name: str) -> list[Remark]:
        return await self._memory.run(_naming, self._message, name)

    async def lately(self, since: datetime) -> list[Remark]:
        return await self._memory.run(_lately, self._message, since)

    async def due(self, since: datetime, until: datetime, near: str) -> list[Remark]:
        return await self._memory.run(_due, self._message, since, until, near)

    async def raised(self, since: datetime) -> list[Cue]:
        return await self._memory.run(_raised, self._message, self._submind, since)


def _exchange(turn: TurnRow, workings: TurnDetails) -> Exchange | None:
    if turn.state != "done" or turn.message is None or workings.perception is None:
        return None
    text = clipped(turn.message.text, READ_CHARACTERS)
    return Exchange(
        message=turn.message.model_copy(update={"text": text}),
        reply=clipped(turn.reply.text, READ_CHARACTERS) if turn.reply else "",
        percept=workings.perception,
    )


def _ends_of(text: str) -> list[str]:
    sentences = [clipped(one, SENTENCE_CHARACTERS) for one in split(clipped(text, READ_CHARACTERS))]
    del sentences[OPENING_SENTENCES:-CLOSING_SENTENCES]
    return sentences


def _read(parts: "Parts", text: str) -> list[Sentence]:
    if not (texts := _ends_of(text)):
        return []
    traits = traits_of(texts, list(parts.index.embed(texts)), parts.encoder)
    return [Sentence(text=one, traits=its) for one, its in zip(texts, traits, strict=True)]


def _like(parts: "Parts", now: LoggedMessage, text: str) -> list[Remark]:
    messages = _recalled(parts, now, text)
    (wanted,) = parts.index.embed([text])
    whole = parts.index.vectors(message.seq for message in messages)
    nearest = parts.index.nearest_sentences(messages, wanted[None])
    found = [
        (message, *nearest.get(message.seq, (message.text, whole[message.seq])))
        for message in messages
        if message.seq in whole
    ]
    found.sort(key=lambda one: -float(one[2] @ wanted))
    # A limit matters to things that are hardly like it, so nearer remarks must not crowd it out.
    related = parts.facts.related(text, now.at, HITS_READ, wanted[None])
    limits = {id for fact in related if fact.kind == "constraint" for id in fact.sources}
    found[MOST_REMARKS:] = [one for one in found[MOST_REMARKS:] if one[0].id in limits]
    return _remarks(parts, now, [one[:2] for one in found], wanted, [one[2] for one in found])


def _word_likeness(parts: "Parts", one: str, other: str) -> float:
    first, second = (
        [word for word in _WORD.findall(text.lower()) if content_words(word)]
        for text in (one, other)
    )
    if not (first and second):
        return 0.0
    return float((parts.index.embed(first) @ parts.index.embed(second).T).max())


def _naming(parts: "Parts", now: LoggedMessage, name: str) -> list[Remark]:
    named = re.compile(rf"\b{re.escape(fold(name))}\b")
    said = [
        (message, sentence)
        for message in _recalled(parts, now, name)
        for sentence in split(clipped(message.text, READ_CHARACTERS))
        if named.search(fold(sentence))
    ]
    # A fact may name whom its message calls "she", or knows by another name.
    spelled_out = {message.id for message, _ in said}
    linked = [
        (message, relation.text)
        for relation in parts.graph.relations([name], hops=1, limit=MOST_REMARKS)
        for message in parts.log.by_id(relation.sources[-1:])
        if message.id not in spelled_out and _is_users_before(message, now)
    ]
    return _remarks(parts, now, [*said[:MOST_REMARKS], *linked])


def _lately(parts: "Parts", now: LoggedMessage, since: datetime) -> list[Remark]:
    latest = [m for m in parts.log.latest(now.at, LATEST_MESSAGES) if m.at >= since]
    told = [message for message in reversed(latest) if _is_users_before(message, now)]
    return _remarks(parts, now, [(m, sentence) for m in told for sentence in _ends_of(m.text)])


def _due(
    parts: "Parts", now: LoggedMessage, since: datetime, until: datetime, near: str
) -> list[Remark]:
    planned = [fact for fact in parts.facts.history() if _names_its_day(fact)]
    # A reading knows the day better than the rules for dates, and whether the plan still stands.
    read = {id for fact in planned for id in fact.sources}
    window = (parts.knowledge, since, until, now.at)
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
        if fact.happens_at and since <= fact.happens_at <= until and not _has_ended(fact, now.at)
        for message in parts.log.by_id(fact.sources[-1:])
    ]
    found = sorted((one for one in found if _is_users_before(one[0], now)), key=lambda one: one[2])
    if not found:
        return []
    remarks = _remarks(parts, now, [one[:2] for one in found], parts.index.embed([near])[0])
    return [r.model_copy(update={"due": one[2]}) for r, one in zip(remarks, found, strict=True)]


def _raised(parts: "Parts", now: LoggedMessage, submind: str, since: datetime) -> list[Cue]:
    latest = parts.log.latest(now.at, MESSAGES_SEARCHED_FOR_CUES)
    turns = Turns(parts).of_messages(message.seq for message in latest if message.at >= since)
    cues = (cue for turn in turns for cue in TurnDetails.stored(turn.inspection).cues)
    return [cue for cue in cues if cue.submind == submind]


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


def _recalled(parts: "Parts", now: LoggedMessage, text: str) -> list[LoggedMessage]:
    query = Query(text=text, at=now.at, limit=HITS_READ, exclude=frozenset([now.id]), wide=True)
    ranks = {hit.id: rank for rank, hit in enumerate(parts.recall(query)) if hit.role == "user"}
    messages = (m for m in parts.log.by_id(ranks) if _is_users_before(m, now))
    return sorted(messages, key=lambda message: ranks[message.id])


def _remarks(
    parts: "Parts",
    now: LoggedMessage,
    said: Sequence[tuple[LoggedMessage, str]],
    near: Vectors | None = None,
    vectors: Sequence[Vectors] | None = None,
) -> list[Remark]:
    if not said:
        return []
    texts = [clipped(text.strip(), SENTENCE_CHARACTERS) for _, text in said]
    vectors = vectors or list(parts.index.embed(texts))
    facts = parts.facts.resting_on({message.id for message, _ in said})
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
            said, texts, vectors, traits_of(texts, vectors, parts.encoder), strict=True
        )
        for read in [[fact for fact in facts if _rests_on(fact, message, text)]]
    ]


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
