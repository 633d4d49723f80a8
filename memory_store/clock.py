"""Time, passed in so that tests and evaluations can move it, and the zone that days are read in."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone, tzinfo

Clock = Callable[[], datetime]

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class MachineZone(tzinfo):
    """Whatever the C library makes of `TZ` and `/etc/localtime`, which need have no IANA name."""

    def utcoffset(self, moment: datetime | None) -> timedelta | None:
        return moment.replace(tzinfo=None).astimezone().utcoffset() if moment else None

    def tzname(self, moment: datetime | None) -> str | None:
        return moment.replace(tzinfo=None).astimezone().tzname() if moment else None

    def dst(self, moment: datetime | None) -> None:
        return None

    def fromutc(self, moment: datetime) -> datetime:
        return moment.replace(tzinfo=UTC).astimezone()


def system_clock() -> datetime:
    return datetime.now(UTC)


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """The moment with the offset in which its day is read: its own, or else that of `zone`.

    UTC counts as none, since clocks and exports use it wherever the speaker is. The offset is
    fixed, so that arithmetic across a change of the clocks stays exact.
    """
    if moment.utcoffset() is None:
        moment = moment.replace(tzinfo=zone)
    elif not moment.utcoffset():
        moment = moment.astimezone(zone)
    # Zones once had offsets with seconds, which ISO 8601 cannot write.
    return moment.astimezone(timezone(round(offset_seconds(moment) / 60) * MINUTE))


def offset_seconds(moment: datetime) -> int:
    return int((moment.utcoffset() or timedelta()).total_seconds())


def wall_seconds(moment: datetime) -> float:
    """What the local clock showed, as Unix seconds: a day is the same range in every zone."""
    return moment.timestamp() + offset_seconds(moment)


def from_seconds(seconds: float, utc_offset: int = 0) -> datetime:
    """The store keeps times as Unix seconds. `fromtimestamp` refuses early ones on macOS."""
    moment = _EPOCH + timedelta(seconds=seconds)
    return moment.astimezone(timezone(timedelta(seconds=utc_offset))) if utc_offset else moment
