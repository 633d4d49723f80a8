"""Watches for what cannot all be true: a remark against an earlier one, a date that is off."""

import re

from nca.memory_store.agent.sentences import Remark, Sentence
from nca.memory_store.clock import DAY
from nca.memory_store.text.dates import TimeSpan
from nca.memory_store.text.entities import entity_names
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.sentences import is_question
from nca.subminds.contract import Finding, FinishedTurn, Lead, MemoryView
from nca.subminds.remarks import (
    QUOTE_CHARACTERS,
    chance_likeness,
    cited,
    is_brief,
    is_taken_up,
    stems,
    unraised,
)

HUNCH = (
    "The user's words and an earlier remark cannot both be true, or they are about to break a "
    "limit that they set. A change that they announce themselves does not count, nor do two "
    "things that can both hold."
)
ADVICE = "Before building on either, ask which holds."

OWN = 0.7
POSSIBLE = 0.4
LIKELY = 0.5
PLAIN = 0.55
ANNOUNCED = 0.75
IN_PASSING = 0.9
SENTENCES_READ = 2
REMARKS_SHOWN = 5
# A limit is broken by things that are only loosely like it: prawns, and an allergy to shellfish.
NEAR_A_LIMIT = 0.12
LOOSELY_ALIKE = 0.2
KINDRED_WORDS = 0.65
CLOSE_TO_A_LIMIT = 0.3
SAME_SUBJECT = 0.4
MUCH_ALIKE = 0.5
SAME_MATTER = 0.65
STANDS_OUT = 0.08
PLAINLY_STANDS_OUT = 0.18
QUIET_FOR = 7 * DAY

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NUMBER = re.compile(r"\d[\d,.:]*\d|\d")
# "One" is more often a pronoun.
_AMOUNT = re.compile(
    rf"{_NUMBER.pattern}|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve)\b"
)


async def analyse(turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    for span in turn.percept.times:
        if slip := _wrong_weekday(span, turn.message.text):
            return Lead(
                finding=Finding(text=slip, urgency=0.7, sources=(turn.message.id,)), sure=True
            )
    told = [one for one in await memory.read(turn.message.text) if _tells(one)]
    told.sort(key=lambda one: -one.traits.own)
    leads = [await _conflict(sentence, turn, memory) for sentence in told[:SENTENCES_READ]]
    return max(filter(None, leads), key=lambda lead: lead.sure, default=None)


async def _conflict(said: Sentence, turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    """An encoder finds what is on the same matter. Only a model can tell that it disagrees."""
    if said.traits.changed >= ANNOUNCED:
        return None
    remarks = [one for one in await memory.like(said.text) if one.holds]
    chance = chance_likeness(remarks)
    # A limit that a model has read as one need not stand out from the other remarks.
    near = [one for one in remarks if one.likeness >= chance + STANDS_OUT or one.traits.firm == 1]
    near = [one for one in near if _is_comparable(said, one) and not is_taken_up(one, turn)]
    likely = [one for one in near if _may_conflict(said, one)]
    candidates = likely or [one for one in near if await _shares_a_subject(said, one, memory)]
    if not (candidates := await unraised(candidates, turn.message.at - QUIET_FOR, memory)):
        return None
    plain = [
        one for one in candidates if _plainly_differs(said, one) or await _meets(said, one, memory)
    ]
    other = max(plain or candidates, key=lambda one: one.likeness)
    finding = Finding(
        text=f"{quoted(said.text, QUOTE_CHARACTERS)} may not fit what the user said on "
        f"{cited([other])}. If both cannot hold, ask which does.",
        urgency=0.8,
        sources=(other.id, turn.message.id),
        about=(other.id,),
    )
    # A later remark may have replaced that one, so the model sees the others too.
    shown = sorted({*candidates[:REMARKS_SHOWN], other, *remarks[:3]}, key=lambda one: one.at)
    is_replaced = any(
        one.at > other.at and one.likeness > other.likeness and one.traits.changed >= LIKELY
        for one in remarks
    )
    stands_out = other.likeness >= chance + PLAINLY_STANDS_OUT
    sure = bool(plain and likely) and stands_out and not is_replaced
    return Lead(
        finding=finding, sure=sure, evidence=tuple(shown), words=said.text, faint=not likely
    )


def _tells(sentence: Sentence) -> bool:
    """A question may tell in passing: "I rent, so can I drill the walls?"."""
    traits = sentence.traits
    return traits.own >= OWN and (traits.lasting >= IN_PASSING or not is_question(sentence.text))


def _is_comparable(said: Sentence, remark: Remark) -> bool:
    return _tells(remark) and not stems(said.text) <= stems(remark.text)


async def _shares_a_subject(said: Sentence, remark: Remark, memory: MemoryView) -> bool:
    """Where either tells of what stays as it is: "my wife", and "I am single"."""
    if max(said.traits.lasting, remark.traits.lasting) < LIKELY or remark.likeness < NEAR_A_LIMIT:
        return False
    is_alike = remark.likeness >= LOOSELY_ALIKE
    return is_alike or await memory.word_likeness(said.text, remark.text) >= KINDRED_WORDS


def _may_conflict(said: Sentence, remark: Remark) -> bool:
    if _plainly_differs(said, remark) or remark.likeness >= SAME_MATTER:
        return True
    if max(remark.traits.firm, said.traits.firm) >= POSSIBLE:
        return remark.likeness >= NEAR_A_LIMIT
    return remark.traits.lasting >= LIKELY and remark.likeness >= SAME_SUBJECT


def _plainly_differs(said: Sentence, remark: Remark) -> bool:
    now, then = said.traits, remark.traits
    if not (is_brief(said) and is_brief(remark)):
        return False
    is_a_limit = then.firm >= PLAIN or min(now.firm, then.lasting) >= PLAIN
    if is_a_limit and then.lasting >= PLAIN and remark.likeness >= CLOSE_TO_A_LIMIT:
        return True
    # Two trips may have two prices. A home, an age or a fixed day has one value at a time.
    has_one_value = max(min(now.lasting, then.lasting), min(now.due, then.due), then.firm)
    is_same_matter = remark.likeness >= (NEAR_A_LIMIT if now.lasting >= LIKELY else SAME_SUBJECT)
    if has_one_value >= POSSIBLE and is_same_matter and _has_other_value(said.text, remark.text):
        return True
    is_settled = max(then.lasting, then.firm, min(now.due, then.due)) >= POSSIBLE
    return is_settled and remark.likeness >= MUCH_ALIKE and _amounts_differ(said, remark)


async def _meets(said: Sentence, limit: Remark, memory: MemoryView) -> bool:
    """Whether it runs into a limit that it is only loosely like. That takes a second sign."""
    is_a_limit = min(limit.traits.firm, limit.traits.lasting) >= PLAIN
    if not (is_a_limit and is_brief(said) and is_brief(limit)) or limit.likeness < LOOSELY_ALIKE:
        return False
    return (
        said.traits.lasting >= PLAIN
        or _amounts_differ(said, limit)
        # The rest of a sentence drowns the one word that matters: "mother", and "parents".
        or await memory.word_likeness(said.text, limit.text) >= KINDRED_WORDS
    )


def _amounts_differ(one: Sentence, other: Sentence) -> bool:
    first, second = set(_AMOUNT.findall(one.text)), set(_AMOUNT.findall(other.text))
    return bool(first and second) and first.isdisjoint(second)


def _has_other_value(one: str, other: str) -> bool:
    """Whether another name or number stands among the same words: "12 June", "14 June"."""
    first, second = _values(one), _values(other)
    return any(
        first[place] not in other and second[place] not in one for place in first.keys() & second
    )


def _values(text: str) -> dict[tuple[str, ...], str]:
    """Each name and number by the two words before it, and a number by the word after it too."""
    found: dict[tuple[str, ...], str] = {}
    for value in (*entity_names(text), *_AMOUNT.findall(text)):
        before, _, after = text.lower().partition(value.lower())
        if len(words := before.split()[-2:]) == 2:
            found[tuple(words)] = value
        if _AMOUNT.match(value) and (unit := stems(*after.split()[:1])):
            found[tuple(unit)] = value
    return found


def _wrong_weekday(span: TimeSpan, text: str) -> str | None:
    """Only a weekday that stands right before the date is said of it."""
    if span.end - span.start > DAY * 1.5 or not _NUMBER.search(span.phrase):
        return None
    beside = " ".join([*text.partition(span.phrase)[0].split()[-2:], span.phrase]).title()
    named = [day for day in _WEEKDAYS if day in beside]
    actual = _WEEKDAYS[span.start.weekday()]
    if len(named) != 1 or named == [actual]:
        return None
    date = f"{span.start.day} {span.start:%B %Y}"
    return f"The user said {named[0]}, but {date} is a {actual}. Check which is meant."
