"""What the user said would happen around a given time."""

from datetime import datetime
from typing import TYPE_CHECKING

from nca.memory_store.clock import DAY, from_seconds
from nca.memory_store.log import logged
from nca.memory_store.records import LoggedMessage, Record

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# "Next year" names no date to look out for.
LONGEST_EVENT = 7 * DAY
MOST_PLANS = 8


class Plan(Record):
    message: LoggedMessage
    phrase: str
    start: datetime


def plans(parts: "Parts", since: datetime, until: datetime, known_at: datetime) -> list[Plan]:
    """Events that lay ahead when they were told of, and are not known to be off. Soonest first."""
    rows = parts.db.read(
        """SELECT messages.*, phrase, starts_at FROM event_times JOIN messages USING (seq)
           WHERE starts_at BETWEEN ? AND ? AND ends_at - starts_at <= ?
             AND said_at < starts_at AND said_at <= ? AND role = 'user' AND NOT superseded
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
