"""What the user said would happen around a given time."""

import re
from datetime import datetime
from typing import TYPE_CHECKING

from dateutil.relativedelta import relativedelta

from nca.memory_store.clock import DAY, from_seconds
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.storage.log import logged

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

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


def plans(parts: "Parts", since: datetime, until: datetime, known_at: datetime) -> list[Plan]:
    """Events that lay ahead when they were told of, and are not known to be off. Soonest first."""
    return _dated(parts, since, until, known_at, "said_at < starts_at")


def taken_for_last_year(
    parts: "Parts", since: datetime, until: datetime, known_at: datetime
) -> list[Plan]:
    """Dates that may be plans: said in April, "I promised to help on 23 May" reads as last May."""
    lately = f"said_at > starts_at + {LONG_AGO.total_seconds()}"
    found = _dated(parts, since - _YEAR, until - _YEAR, known_at, lately)
    coming = (
        plan.model_copy(update={"start": plan.start + _YEAR})
        for plan in found
        if not _NAMES_ITS_YEAR.search(plan.phrase)
    )
    return [plan for plan in coming if plan.message.at < plan.start]


def _dated(
    parts: "Parts", since: datetime, until: datetime, known_at: datetime, told: str
) -> list[Plan]:
    rows = parts.db.read(
        f"""SELECT messages.*, phrase, starts_at FROM event_times JOIN messages USING (seq)
            WHERE starts_at BETWEEN ? AND ? AND ends_at - starts_at <= ?
              AND {told} AND said_at <= ? AND role = 'user' AND NOT superseded
              AND {parts.scope.holds("+seq")}
            ORDER BY starts_at, seq DESC LIMIT ?""",
        (
            since.timestamp(),
            until.timestamp(),
            LONGEST_EVENT.total_seconds(),
            known_at.timestamp(),
            MOST_PLANS,
        ),
    )
    found = [
        Plan(
            message=logged(row),
            phrase=row["phrase"],
            start=from_seconds(row["starts_at"], row["utc_offset"]),
        )
        for row in rows
    ]
    return [plan for plan in found if not _is_off(parts, plan)]


def _is_off(parts: "Parts", plan: Plan) -> bool:
    """A fact that ended before its day was moved or cancelled."""
    planned = [fact for fact in parts.facts.resting_on([plan.message.id]) if fact.happens_at]
    return bool(planned) and all(fact.valid_to and fact.valid_to < plan.start for fact in planned)
