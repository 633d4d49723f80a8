"""Reading and sleep that nobody asked for: what is due now, within the user's allowance."""

from datetime import timedelta

import structlog

from nca.memory_store.knowledge.calls import Call, ModelProfile, Outcome
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.reading import backlog
from nca.memory_store.knowledge.sleep import cycle
from nca.memory_store.knowledge.sleep.allowance import Allowance
from nca.memory_store.knowledge.sleep.steps import next_sleep_call
from nca.memory_store.knowledge.stretches import Unread
from nca.memory_store.operations import operation

SECONDS_WHILE_WAITING = 60
SECONDS_WHILE_ACTIVE = 3600
SECONDS_WHILE_AWAY = 24 * 3600

logger = structlog.get_logger()


class Background:
    """How far the work has come is in the user's file, so any process can take the next step."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._file = knowledge.file
        self._rules = knowledge.file.settings.sleep
        self._allowance = Allowance(knowledge.file)

    @operation(repeatable=True)
    def may_read(self) -> bool:
        return bool(self._ready())

    @operation(repeatable=True)
    def next_reading(self, model: ModelProfile) -> Call | None:
        """None if nothing is ready, or the next messages needed no call."""
        if not model.selects:
            self._knowledge.stretches.drop_selections()
        ready = self._ready()
        return backlog.next_reading(self._knowledge, model, ready) if ready else None

    @operation
    def count_reading(self, outcome: Outcome) -> None:
        if outcome.error:
            self._allowance.count_failure()
            return
        self._allowance.count_reading()
        # So much news, as after an import, need not wait for tomorrow's sleep.
        if outcome.messages_read >= backlog.LONG_STRETCH and self._rules.scheduled:
            self._allowance.allow_sleep_calls(self._rules.light.model_calls)

    @operation(repeatable=True)
    def consolidate_if_due(self) -> bool:
        file, rules, now = self._file, self._rules, self._file.clock()
        if rules.scheduled and cycle.is_quiet(file, now) and (depth := cycle.overdue(file, now)):
            self._allowance.allow_sleep_calls(rules.cycle(depth).model_calls)
            cycle.consolidate(self._knowledge, depth, now)
            logger.info("slept", depth=depth)
            return True
        if self._knowledge.insights.needs_rebuild():
            cycle.rebuild(self._knowledge, now)
            return True
        return False

    @operation(repeatable=True)
    def may_reflect(self) -> bool:
        is_quiet = cycle.is_quiet(self._file, self._file.clock())
        return is_quiet and not self._allowance.is_paused() and self._allowance.may_reflect()

    @operation(repeatable=True)
    def next_sleep_call(self, model: ModelProfile) -> Call | None:
        """None ends the present sleep."""
        if (call := next_sleep_call(self._knowledge, model, self._file.clock())) is None:
            self._allowance.allow_sleep_calls(0)
        return call

    @operation
    def count_sleep_call(self, outcome: Outcome) -> None:
        if outcome.error:
            self._allowance.count_failure()
        else:
            self._allowance.count_sleep_call()

    @operation(repeatable=True)
    def seconds_until_due(self) -> float:
        """Infinite once the deepest sleep has seen the user's last message."""
        file, rules = self._file, self._rules
        if self._waits_for_quiet():
            return SECONDS_WHILE_WAITING
        if file.pending.count("read") and self._allowance.spent().calls_that_day:
            return SECONDS_WHILE_ACTIVE
        for depth, wait in ((rules.light, SECONDS_WHILE_ACTIVE), (rules.full, SECONDS_WHILE_AWAY)):
            since = file.clock() - timedelta(depth.every_days)
            if file.log.count() and not cycle.is_quiet(file, since):
                return wait
        return float("inf")

    def _waits_for_quiet(self) -> bool:
        """Whether reading or sleep would go on now, but for a recent message or failure."""
        newest = self._knowledge.stretches.waiting(newest_first=True, limit=1)
        if newest and self._allowance.may_read(newest[0].said_at):
            return True
        now = self._file.clock()
        is_due = self._allowance.may_reflect() or cycle.overdue(self._file, now)
        return self._rules.scheduled and bool(is_due and self._file.log.latest(now, 1))

    def _ready(self) -> list[Unread]:
        if self._allowance.is_paused():
            return []
        quiet_since = self._file.clock() - timedelta(minutes=self._rules.quiet_minutes)
        ready = backlog.ready(self._knowledge, quiet_since)
        return ready if ready and self._allowance.may_read(ready[0].said_at) else []
