"""The steps of a sleep that the store takes. `run` makes the model's calls between them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from nca.memory_store.knowledge.answers import Answer
from nca.memory_store.knowledge.calls import Call, ModelProfile, Outcome
from nca.memory_store.knowledge.insights import Insight
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.selection import portrait
from nca.memory_store.knowledge.reading import backlog
from nca.memory_store.knowledge.reading.backlog import Estimate
from nca.memory_store.knowledge.sleep import cycle
from nca.memory_store.knowledge.sleep.allowance import Allowance
from nca.memory_store.knowledge.sleep.narration import next_narration
from nca.memory_store.knowledge.sleep.reflection import next_reflection
from nca.memory_store.operations import operation
from nca.memory_store.records import Record
from nca.memory_store.settings import Depth
from nca.memory_store.text.sizes import tokens

# Background work keeps off for so long after each call, so that nothing is read twice.
BACKGROUND_PAUSE = timedelta(minutes=5)


class Begun(NamedTuple):
    depth: Depth
    # That depth's limit.
    calls: int
    has_messages: bool


class SleepReport(Record):
    """`themes`, `story`, `facts_held` and `unread` are the memory's; the rest this sleep's."""

    depth: Depth
    themes: tuple[Insight, ...]
    story: tuple[Insight, ...]
    facts_held: int
    portrait_tokens: int
    new_facts: tuple[str, ...]
    messages_read: int
    unread: int
    model_calls: int
    failed_calls: int
    # Themes and passages of the story that the model wrote.
    reworded: int
    # Whether it stopped at its limit of calls.
    at_limit: bool
    # Why the last failed call failed.
    model_error: str | None


class Sleeping:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._file = knowledge.file
        self._allowance = Allowance(knowledge.file)

    @operation(repeatable=True)
    def backlog(self, model: ModelProfile) -> tuple[int, Estimate]:
        """How many messages there are, and what reading the unread ones would take."""
        with self._file.db.snapshot():
            return self._file.log.count(), backlog.estimate(self._knowledge, model)

    @operation(repeatable=True)
    def begin(self, depth: Depth | None, now: datetime) -> Begun:
        """Does all that needs no model. `depth` is by default the deepest that is due."""
        depth = depth or cycle.overdue(self._file, now) or "light"
        cycle.consolidate(self._knowledge, depth, now)
        calls = self._file.settings.sleep.cycle(depth).model_calls
        return Begun(depth, calls, bool(self._file.log.count()))

    @operation(repeatable=True)
    def begin_reading(self, model: ModelProfile) -> Estimate:
        if not model.selects:
            self._knowledge.stretches.drop_selections()
        return backlog.estimate(self._knowledge, model)

    @operation(repeatable=True)
    def next_call(
        self, model: ModelProfile, now: datetime, *, may_read: bool, newest_first: bool
    ) -> Call | None:
        """Reading comes before reflection."""
        call = self._next_reading(model, newest_first) if may_read else None
        if call := call or next_sleep_call(self._knowledge, model, now):
            self._allowance.pause(BACKGROUND_PAUSE)
        return call

    @operation(repeatable=True)
    def record(self, call: Call, answer: Answer) -> Outcome:
        return call.record(self._knowledge, answer)

    @operation
    def put_off(self, call: Call) -> None:
        call.put_off(self._knowledge)

    @operation(repeatable=True)
    def resume_background(self) -> None:
        self._allowance.pause(timedelta())

    @operation(repeatable=True)
    def finish(
        self, depth: Depth, now: datetime, outcomes: Sequence[Outcome], limit: int | None
    ) -> SleepReport:
        """`limit` is of the model's calls, and None if there was no limit or no model."""
        knowledge = self._knowledge
        if messages_read := sum(outcome.messages_read for outcome in outcomes):
            cycle.rebuild(knowledge, now, self._file.settings.sleep.cycle(depth).reach)
        knowledge.facts.vectors.encode_all()
        held = [fact.text for fact in knowledge.facts.valid_at(now)]
        stated = {fact for outcome in outcomes for fact in outcome.facts}
        errors = [outcome.error for outcome in outcomes if outcome.error]
        unread = self._file.pending.count("read")
        return SleepReport(
            depth=depth,
            themes=tuple(knowledge.insights.themes()),
            story=tuple(knowledge.insights.story()),
            facts_held=len(held),
            portrait_tokens=tokens(portrait(knowledge, now)),
            new_facts=tuple(text for text in dict.fromkeys(held) if text in stated),
            messages_read=messages_read,
            unread=unread,
            model_calls=len(outcomes),
            failed_calls=len(errors),
            reworded=sum(outcome.insights for outcome in outcomes),
            at_limit=bool(limit and (len(outcomes) == limit or (unread and not errors))),
            model_error=errors[-1] if errors else None,
        )

    def _next_reading(self, model: ModelProfile, newest_first: bool) -> Call | None:
        stretches = self._knowledge.stretches
        while waiting := stretches.waiting(newest_first=newest_first, limit=backlog.LOOKED_AT):
            if call := backlog.next_reading(self._knowledge, model, waiting):
                return call
        return None


def next_sleep_call(knowledge: Knowledge, model: ModelProfile, now: datetime) -> Call | None:
    """A model that cannot write facts cannot write themes or a story either."""
    if model.selects:
        return None
    return next_reflection(knowledge, model, now) or next_narration(knowledge, model, now)
