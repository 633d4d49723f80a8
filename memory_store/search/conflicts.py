"""Of two statements that cannot both hold, the one that the question is about goes first."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.floor import NEAR_IN_TIME
from nca.memory_store.search.question import Question
from nca.memory_store.search.shortlist import Candidate
from nca.memory_store.text.entities import entity_names
from nca.memory_store.text.sentences import is_question
from nca.memory_store.text.words import content_words, identifiers, search_words

# Only the leaders are compared: further down, order matters little.
LEADERS = 8


class Threshold(NamedTuple):
    """The cosine between two statements, and how nearly as well the second must match."""

    likeness: float
    match: float


RESTATED = Threshold(0.7, 0.85)
# One that gives another name or number, or announces a change, need not repeat the old wording.
REVALUED = Threshold(0.42, 0.6)
CHANGED = Threshold(0.3, 0.55)
# A sentence picked from a longer message resembles another by chance more often.
BRIEF_CHARACTERS = 120
IN_PASSING = 0.08

_CHANGE = re.compile(
    r"\b(?:now|nowadays|these days|lately|no longer|any ?more|instead|again|(?:a|my|our) new"
    r"|update|correction|moved|relocat\w+|switch\w*|changed|swapped|replaced|traded|upgraded"
    r"|renamed|repainted|dyed|quit|left|stopped|gave up|given up|sold"
    r"|started|joined|became|promoted|broke up|split up|divorced|married|rescheduled|postponed"
    r"|pushed|cancell?ed|raised|lowered|increased|dropped|turned|just (?:got|bought))\b"
    # As in "had it resprayed".
    r"|\b(?:had|got) (?:it|them|(?:the|my|our) \w+) \w+ed\b",
    re.I,
)
_NUMBER = re.compile(
    r"\d+|\b(?:two|three|four|five|six|seven|eight|nine|ten|twice|second|third|fourth|fifth)\b",
    re.I,
)
_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+")
_UNIT = re.compile(r"\d ?([^\W\d_]+)")
_OWNED_SUBJECT = re.compile(
    r"(?:my|our) (?:\w+ ){0,2}?(\w+)(?:['’]s)? "
    r"(?:is|are|was|were|has|have|had|just|now|got|\w+ed|\w+s)\b",
    re.I,
)
_PRONOUN = re.compile(r"\b(?:he|she|they|it)\b", re.I)


class Statement(NamedTuple):
    """The sentence of a candidate that is nearest to the question."""

    candidate: Candidate
    text: str
    vector: Vectors

    @property
    def words(self) -> set[str]:
        return set(search_words(self.text))

    @property
    def order(self) -> tuple[datetime, int]:
        return self.candidate.message.at, self.candidate.message.seq


def preferred(
    leaders: Sequence[Statement], question: Question, superseded: Mapping[int, int]
) -> Statement:
    """The first leader, or one that conflicts with it. `superseded` is what the facts know."""
    first = leaders[0]
    versions = [
        first,
        *(other for other in leaders[1:] if _conflict(first, other, question, superseded)),
    ]
    versions.sort(key=lambda one: one.order)
    if question.era == "present":
        return versions[-1]
    if question.era == "former":
        return versions[-2] if first is versions[-1] and len(versions) > 1 else first
    end = max(span.end for span in question.spans)
    nearness = first.candidate.match.nearness_in_time
    if nearness == 1 or (nearness >= NEAR_IN_TIME and first.order[0] < end):
        return first  # it was said then, or tells of that very time
    return next((one for one in reversed(versions) if one.order[0] < end), first)


def _conflict(
    first: Statement, other: Statement, question: Question, superseded: Mapping[int, int]
) -> bool:
    older, newer = sorted((first, other), key=lambda statement: statement.order)
    was, now = older.candidate.message, newer.candidate.message
    likeness = float(first.vector @ other.vector)
    known = superseded.get(was.seq) == now.seq
    same_voice = (was.speaker, was.role) == (now.speaker, now.role)
    if not known and (not same_voice or likeness < CHANGED.likeness or is_question(other.text)):
        return False
    dropped = first.words.intersection(question.words) - other.words
    if dropped & {*_values(question.text), *identifiers(question.words)}:
        return False
    thresholds = [CHANGED] if _CHANGE.search(newer.text) else []
    if not dropped or _units(older.text) & _units(newer.text):
        revalued = any(_differ(kind, older.text, newer.text) for kind in (_NUMBER, _NAME))
        thresholds.append(REVALUED if revalued else RESTATED)
    match = other.candidate.match.cosine / max(first.candidate.match.cosine, 1e-6)
    doubt = IN_PASSING * sum(len(message.text) > BRIEF_CHARACTERS for message in (was, now))
    return known or (
        any(likeness >= t.likeness + doubt and match >= t.match + doubt for t in thresholds)
        and _shares_subject(older, newer)
        and _shares_subject(newer, older)
    )


def _shares_subject(one: Statement, other: Statement) -> bool:
    """What "my brother" or "Tom" did cannot overrule a statement that is not about him."""
    if owned := _OWNED_SUBJECT.match(one.text):
        subject = owned[1]
    else:
        subject = next((name for name in entity_names(one.text) if one.text.startswith(name)), "")
    words = set(content_words(subject))
    return not words or bool(words & other.words or _PRONOUN.search(other.text))


def _values(text: str) -> set[str]:
    return set(content_words(" ".join([*_NAME.findall(text), *_NUMBER.findall(text)])))


def _units(text: str) -> set[str]:
    return set(content_words(" ".join(_UNIT.findall(text))))


def _differ(kind: re.Pattern[str], one: str, other: str) -> bool:
    these, those = set(kind.findall(one)), set(kind.findall(other))
    return bool(these - those and those - these)
