"""What the user said would happen around a given time."""

import re
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.records import LoggedMessage, Record

# "Next year" names no date to look out for.
LONGEST_EVENT = 7 * DAY
MOST_PLANS = 16
LONG_AGO = 270 * DAY

_YEAR = relativedelta(years=1)
_NAMES_ITS_YEAR = re.compile(r"\d{4}|last|ago", re.IGNORECASE)


class Plan(Record):
    message: LoggedMessage
    phrase: str
    start: datetime


def plans(knowledge: Knowledge, since: datetime, until: datetime, known_at: datetime) -> list[Plan]:
    """Events that lay ahead when they were told of, and are not known to be off. Soonest first."""
    return _dated(knowledge, since, until, known_at, None)


def taken_for_last_year(
    knowledge: Knowledge, since: datetime, until: datetime, known_at: datetime
) -> list[Plan]:
    """Dates that may be plans: said in April, "I promised to help on 23 May" reads as last May."""
    found = _dated(knowledge, since - _YEAR, until - _YEAR, known_at, LONG_AGO)
    coming = (
        plan.model_copy(update={"start": plan.start + _YEAR})
        for plan in found
        if not _NAMES_ITS_YEAR.search(plan.phrase)
    )
    return [plan for plan in coming if plan.message.at < plan.start]


def _dated(
    knowledge: Knowledge,
    since: datetime,
    until: datetime,
    known_at: datetime,
    told_after: timedelta | None,
) -> list[Plan]:
    events = knowledge.search.events.starting(
        since,
        until,
        known_at=known_at,
        longest=LONGEST_EVENT,
        told_after=told_after,
        scope=knowledge.file.scope,
        limit=MOST_PLANS,
    )
    said = {one.seq: one for one in knowledge.file.log.by_seq(event.seq for event in events)}
    found = [
        Plan(message=said[seq], phrase=phrase, start=start)
        for seq, phrase, start in events
        if seq in said
    ]
    return [plan for plan in found if not _is_off(knowledge, plan)]


def _is_off(knowledge: Knowledge, plan: Plan) -> bool:
    """A fact that ended before its day was moved or cancelled."""
    planned = [fact for fact in knowledge.facts.resting_on([plan.message.id]) if fact.happens_at]
    return bool(planned) and all(fact.valid_to and fact.valid_to < plan.start for fact in planned)
