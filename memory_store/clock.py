"""Time, passed in so that tests and evaluations can move it."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo

Clock = Callable[[], datetime]

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def system_clock() -> datetime:
    return datetime.now(UTC)


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """A time written without a zone is in the user's zone."""
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)


def from_seconds(seconds: float) -> datetime:
    """The store keeps times as Unix seconds. `fromtimestamp` refuses early ones on macOS."""
    return _EPOCH + timedelta(seconds=seconds)
