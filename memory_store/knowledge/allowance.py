"""How many calls background work may make for one user. It is kept in their file."""

from datetime import date, datetime
from typing import TYPE_CHECKING

from nca.memory_store.clock import DAY
from nca.memory_store.records import Record

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Calls for each message ever stored, and calls that even a new memory may have.
READING_RATE, FIRST_READINGS = 0.12, 4
SLEEP_RATE, FIRST_SLEEP_CALLS = 0.03, 2
RETRY_SECONDS = 15
LONGEST_RETRY_SECONDS = 3600


class Allowance(Record):
    reading_calls: int = 0
    sleep_calls: int = 0
    # Reading calls in the background on one day.
    day: date | None = None
    calls_that_day: int = 0
    # Calls that the present sleep may still make.
    sleep_left: int = 0
    # Failures in a row, and when to try again.
    failures: int = 0
    paused_until: float = 0


def allowance(parts: "Parts") -> Allowance:
    stored = parts.db.value("SELECT value FROM meta WHERE key = 'allowance'")
    kept = Allowance.model_validate_json(stored or "{}")
    today = parts.clock().astimezone(parts.settings.zone).date()
    return (
        kept if kept.day == today else kept.model_copy(update={"day": today, "calls_that_day": 0})
    )


def update(parts: "Parts", /, **fields: object) -> None:
    with parts.db.write() as sql:
        changed = allowance(parts).model_copy(update=fields)
        sql.execute("REPLACE INTO meta VALUES ('allowance', ?)", (changed.model_dump_json(),))


def may_read(parts: "Parts", said_at: float) -> bool:
    """Half of a day's calls are kept for new messages, so that an import cannot starve them."""
    spent, daily = allowance(parts), parts.settings.reading.daily_calls
    is_old = said_at < (parts.clock() - DAY).timestamp()
    return spent.calls_that_day < (daily / 2 if is_old else daily) and _is_earned(
        parts, spent.reading_calls, READING_RATE, FIRST_READINGS
    )


def may_reflect(parts: "Parts") -> bool:
    spent = allowance(parts)
    return spent.sleep_left > 0 and _is_earned(
        parts, spent.sleep_calls, SLEEP_RATE, FIRST_SLEEP_CALLS
    )


def count_call(parts: "Parts", *, is_reading: bool, failed: bool) -> None:
    """A failed call is not charged. Each in a row doubles the wait before the next."""
    with parts.db.write():
        spent, now = allowance(parts), parts.clock().timestamp()
        if failed:
            wait = min(LONGEST_RETRY_SECONDS, RETRY_SECONDS * 2 ** min(spent.failures, 20))
            update(parts, failures=spent.failures + 1, paused_until=now + wait)
        elif is_reading:
            today = spent.calls_that_day + 1
            update(parts, failures=0, reading_calls=spent.reading_calls + 1, calls_that_day=today)
        else:
            left = spent.sleep_left - 1
            update(parts, failures=0, sleep_calls=spent.sleep_calls + 1, sleep_left=left)


def pause(parts: "Parts", until: datetime) -> None:
    update(parts, paused_until=until.timestamp())


def _is_earned(parts: "Parts", made: int, rate: float, first: int) -> bool:
    return made + 1 <= max(first, rate * parts.log.ever_stored())
