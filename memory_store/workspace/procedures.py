"""Procedures and lessons, drawn from earlier attempts at like work."""

from collections.abc import Sequence
from itertools import takewhile

from nca.memory_store.operations import operation
from nca.memory_store.records import Record
from nca.memory_store.search.search import Search
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.workspace.items import Attempt, FailedCall, Items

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
    """Without a failed call, it is the sequence as a whole that went wrong."""

    goal: str
    tools: tuple[str, ...]
    failed_call: FailedCall | None


class Advice(Record):
    procedures: tuple[Procedure, ...] = ()
    lessons: tuple[Lesson, ...] = ()
    # The messages that set those goals.
    sources: tuple[str, ...] = ()


class Procedures:
    def __init__(self, search: Search, items: Items) -> None:
        self._log = search.file.log
        self._vectors = search.vectors
        self._items = items

    def attempts(self) -> list[Attempt]:
        """Newest first."""
        return self._items.find(Attempt, limit=ATTEMPTS_READ)[::-1]

    def all(self) -> Advice:
        every = self.attempts()
        return self._advice(every, every)

    @operation(repeatable=True)
    def for_goal(self, seq: int) -> Advice:
        """From attempts at goals like the one that this message sets."""
        if not (every := self.attempts()):
            return Advice()
        goals = {goal.id: goal.seq for goal in self._log.by_id(one.message or "" for one in every)}
        vectors = self._vectors.of([seq, *goals.values()])
        if (wanted := vectors.get(seq)) is None:
            return Advice()
        alike = {
            id for id, goal in goals.items() if goal in vectors and vectors[goal] @ wanted >= ALIKE
        }
        advice = self._advice([attempt for attempt in every if attempt.message in alike], every)
        return Advice(
            procedures=advice.procedures[:MOST_PROCEDURES],
            lessons=advice.lessons[:MOST_LESSONS],
            sources=advice.sources,
        )

    def _advice(self, chosen: Sequence[Attempt], every: Sequence[Attempt]) -> Advice:
        messages = self._log.by_id(attempt.message or "" for attempt in chosen)
        goals = {message.id: clipped(message.text, GOAL_CHARACTERS) for message in messages}
        procedures: dict[tuple[str, ...], Procedure] = {}
        lessons: dict[object, Lesson] = {}
        for attempt in chosen:
            goal, tools = goals.get(attempt.message or "", ""), attempt.tools
            same = (other for other in every if other.tools == tools)
            streak = len(list(takewhile(lambda other: other.succeeded, same)))
            if tools and streak >= PROVEN:
                procedures.setdefault(tools, Procedure(goal=goal, tools=tools, successes=streak))
            for failed in attempt.mishaps:
                lessons.setdefault(failed.call, Lesson(goal=goal, tools=tools, failed_call=failed))
            if tools and not (attempt.succeeded or attempt.mishaps or streak):
                lessons.setdefault(tools, Lesson(goal=goal, tools=tools, failed_call=None))
        return Advice(
            procedures=tuple(procedures.values()),
            lessons=tuple(lessons.values()),
            sources=tuple(goals),
        )
