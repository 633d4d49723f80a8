"""Procedures and lessons, drawn from earlier attempts at like work."""

from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from nca.memory_store.records import Record
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.workspace import workspace
from nca.memory_store.workspace.items import Attempt, Mishap

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

ATTEMPTS_READ = 300
# Successes in a row that make a sequence of tools a procedure.
PROVEN = 3
# The cosine between two goals that are alike.
ALIKE = 0.5
MOST_PROCEDURES = 2
MOST_LESSONS = 4
GOAL_CHARACTERS = 160


class Procedure(Record):
    goal: str
    tools: tuple[str, ...]
    successes: int


class Lesson(Record):
    """Without a mishap, it is the sequence as a whole that went wrong."""

    goal: str
    tools: tuple[str, ...]
    mishap: Mishap | None


class KnowHow(Record):
    procedures: tuple[Procedure, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    # The messages that set those goals.
    sources: tuple[str, ...] = ()


def attempts(parts: "Parts") -> list[Attempt]:
    """Newest first."""
    return workspace.under(parts, Attempt, limit=ATTEMPTS_READ)[::-1]


def all_know_how(parts: "Parts") -> KnowHow:
    every = attempts(parts)
    return _drawn(parts, every, every)


def know_how_for(parts: "Parts", seq: int) -> KnowHow:
    """For the goal that this message sets."""
    if not (every := attempts(parts)):
        return KnowHow()
    goals = {goal.id: goal.seq for goal in parts.log.by_id(one.message or "" for one in every)}
    vectors = parts.index.vectors([seq, *goals.values()])
    if (wanted := vectors.get(seq)) is None:
        return KnowHow()
    alike = {
        id for id, goal in goals.items() if goal in vectors and vectors[goal] @ wanted >= ALIKE
    }
    drawn = _drawn(parts, [attempt for attempt in every if attempt.message in alike], every)
    return drawn.model_copy(
        update={
            "procedures": drawn.procedures[:MOST_PROCEDURES],
            "lessons": drawn.lessons[:MOST_LESSONS],
        }
    )


def _drawn(parts: "Parts", chosen: Sequence[Attempt], every: Sequence[Attempt]) -> KnowHow:
    messages = parts.log.by_id(attempt.message or "" for attempt in chosen)
    goals = {message.id: clipped(message.text, GOAL_CHARACTERS) for message in messages}
    procedures: dict[tuple[str, ...], Procedure] = {}
    lessons: dict[object, Lesson] = {}
    for attempt in chosen:
        goal, tools = goals.get(attempt.message or "", ""), attempt.tools
        same = (other for other in every if other.tools == tools)
        streak = len(list(takewhile(lambda other: other.succeeded, same)))
        if tools and streak >= PROVEN:
            procedures.setdefault(tools, Procedure(goal=goal, tools=tools, successes=streak))
        for mishap in attempt.mishaps:
            lessons.setdefault(mishap.call, Lesson(goal=goal, tools=tools, mishap=mishap))
        if tools and not (attempt.succeeded or attempt.mishaps or streak):
            lessons.setdefault(tools, Lesson(goal=goal, tools=tools, mishap=None))
    return KnowHow(
        procedures=tuple(procedures.values()), lessons=tuple(lessons.values()), sources=tuple(goals)
    )
