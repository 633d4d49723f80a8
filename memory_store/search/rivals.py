"""Of two statements that cannot both hold, the one that the question is about goes first."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from nca.memory_store.search.question import Question
from nca.memory_store.search.shortlist import Candidate

# Only the leaders are compared: further down, order matters little.
LEADERS = 8
# Cosines between two statements. One that announces a change need not repeat the old wording.
RESTATED = 0.6
CHANGED = 0.3
# And how nearly a rival must match the question, as a share of how the leader does.
RESTATED_MATCH = 0.8
CHANGED_MATCH = 0.55

_CHANGE = re.compile(
    r"\b(?:now|nowadays|these days|currently|no longer|any ?more|instead|new|actually|update"
    r"|correction|moved|relocat\w+|switch\w*|chang\w+|swapped|replaced|traded|upgraded|renamed"
    r"|(?:re)?painted|dyed|quit|left|stopped|gave up|given up|sold|started|joined|became|promoted"
    r"|broke up|divorced|rescheduled|postponed|pushed|cancell?ed|turned|gone|just (?:got|bought))\b",
    re.I,
)


def preferred(
    leaders: Sequence[Candidate], question: Question, superseded: Mapping[int, int]
) -> Candidate:
    """The first of the leaders, or a rival of it. `superseded` is what the facts know."""
    first = leaders[0]
    rivals = [first, *(other for other in leaders[1:] if _conflict(first, other, superseded))]
    rivals.sort(key=_order)
    if question.era == "present":
        return rivals[-1]
    if question.era == "former":
        return rivals[-2] if first is rivals[-1] and len(rivals) > 1 else first
    end = max(span.end for span in question.spans)
    if first.message.at >= end and first.match.nearness_in_time == 1:
        return first  # said later, but about that very time
    return next((rival for rival in reversed(rivals) if rival.message.at < end), first)


def _conflict(first: Candidate, other: Candidate, superseded: Mapping[int, int]) -> bool:
    older, newer = sorted((first, other), key=_order)
    if superseded.get(older.message.seq) == newer.message.seq:
        return True
    if (first.message.speaker, first.message.role) != (other.message.speaker, other.message.role):
        return False
    likeness = float(first.match.vector @ other.match.vector)
    match = other.match.cosine / max(first.match.cosine, 1e-6)
    if likeness >= RESTATED and match >= RESTATED_MATCH:
        return True
    return likeness >= CHANGED and match >= CHANGED_MATCH and bool(_CHANGE.search(newer.passage))


def _order(candidate: Candidate) -> tuple[datetime, int]:
    return candidate.message.at, candidate.message.seq
