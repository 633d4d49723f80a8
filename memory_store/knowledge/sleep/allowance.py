"""How many calls background work may make for one user. It is kept in their file."""

from datetime import date, timedelta

from nca.memory_store.clock import DAY
from nca.memory_store.records import Record
from nca.memory_store.storage.file import MemoryFile

# Calls for each message ever stored, and calls that even a new memory may have.
READING_RATE, FIRST_READINGS = 0.12, 4
SLEEP_RATE, FIRST_SLEEP_CALLS = 0.03, 2
RETRY_SECONDS = 15
LONGEST_RETRY_SECONDS = 3600


class Spent(Record):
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


class Allowance:
    def __init__(self, file: MemoryFile) -> None:
        self._file = file

    def spent(self) -> Spent:
        file = self._file
        kept = Spent.model_validate_json(file.db.get_meta("allowance") or "{}")
        if kept.day == (today := file.clock().astimezone(file.settings.zone).date()):
            return kept
        return kept.model_copy(update={"day": today, "calls_that_day": 0})

    def may_read(self, said_at: float) -> bool:
        """Half of a day's calls are kept for new messages, so that an import cannot starve them."""
        spent, daily = self.spent(), self._file.settings.reading.daily_calls
        is_old = said_at < (self._file.clock() - DAY).timestamp()
        is_earned = self._is_earned(spent.reading_calls, READING_RATE, FIRST_READINGS)
        return is_earned and spent.calls_that_day < (daily / 2 if is_old else daily)

    def may_reflect(self) -> bool:
        spent = self.spent()
        is_earned = self._is_earned(spent.sleep_calls, SLEEP_RATE, FIRST_SLEEP_CALLS)
        return is_earned and spent.sleep_left > 0

    def is_paused(self) -> bool:
        return self.spent().paused_until > self._file.clock().timestamp()

    def pause(self, span: timedelta) -> None:
        self._update(paused_until=(self._file.clock() + span).timestamp())

    def allow_sleep_calls(self, calls: int) -> None:
        self._update(sleep_left=calls)

    def count_reading(self) -> None:
        with self._file.db.write():
            spent = self.spent()
            today = spent.calls_that_day + 1
            self._update(failures=0, reading_calls=spent.reading_calls + 1, calls_that_day=today)

    def count_sleep_call(self) -> None:
        with self._file.db.write():
            spent = self.spent()
            left = spent.sleep_left - 1
            self._update(failures=0, sleep_calls=spent.sleep_calls + 1, sleep_left=left)

    def count_failure(self) -> None:
        """It is not charged. Each in a row doubles the wait before the next call."""
        with self._file.db.write():
            failures = self.spent().failures
            wait = min(LONGEST_RETRY_SECONDS, RETRY_SECONDS * 2 ** min(failures, 20))
            self._update(failures=failures + 1)
            self.pause(timedelta(seconds=wait))

    def _is_earned(self, made: int, rate: float, first: int) -> bool:
        return made + 1 <= max(first, rate * self._file.log.newest_seq())

    def _update(self, **fields: object) -> None:
        with self._file.db.write():
            changed = self.spent().model_copy(update=fields)
            self._file.db.set_meta("allowance", changed.model_dump_json())
