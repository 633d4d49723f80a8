"""Dates as exports and people spell them. One that could mean two days is refused."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from dateutil import parser

from nca.memory_store.clock import from_seconds
from nca.memory_store.errors import InvalidInputError

LONGEST_DATE = 100
# Unix times from 1973 to 5138. A smaller number is more likely a year or a spreadsheet's day.
UNIX_SECONDS = (1e8, 1e11)

_HOURS_FROM_UTC = {"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "JST": 9}
_HOURS_FROM_UTC |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_NUMBER = re.compile(r"\d{9,}(\.\d+)?")
_YEAR_FIRST = re.compile(r"\D*\d{4}")
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\. ?\d{2}")
_CJK_DATE = re.compile(r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]")
# dateutil reads "GMT+1" the POSIX way, as an hour behind. People and JavaScript mean ahead.
_NOISE = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\([^()]*\)$|\[[^\[\]]*\]$")
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))


def read_date(value: Any) -> datetime | None:
    """None for a blank. The result has no zone if the value names none."""
    if value is None or isinstance(value, datetime):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        value = str(value)
    if not isinstance(value, str) or len(value) > LONGEST_DATE:
        raise InvalidInputError("not a date; write it as 2021-03-04T09:30:00Z")
    if not (text := " ".join(value.split())):
        return None
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return _from_words(text)


def _from_number(text: str) -> datetime:
    if len(text) == len("YYYYMMDDhhmmss") and text.startswith(("19", "20")):
        return _from_words(text)
    for per_second in (1, 1e3, 1e6, 1e9):
        if UNIX_SECONDS[0] <= (seconds := float(text) / per_second) < UNIX_SECONDS[1]:
            return from_seconds(seconds).astimezone(UTC)
    raise _unreadable(text)


def _from_words(text: str) -> datetime:
    plain = _NOISE.sub("", _CJK_DATE.sub(r"\1-\2-\3 ", text))
    orders = (
        [False] if _YEAR_FIRST.match(plain) else [True] if _DOTTED.match(plain) else [False, True]
    )
    try:
        # Readings that differ with the default have a missing year, month or day.
        readings = [
            [parser.parse(plain, default=d, dayfirst=order, tzinfos=_offset) for d in _DEFAULTS]
            for order in orders
        ]
        complete = all(first == second for first, second in readings)
    except (ValueError, ArithmeticError):
        raise _unreadable(text) from None
    if not complete:
        raise _unreadable(text)
    one, other = readings[0][0], readings[-1][0]
    if one != other:
        raise InvalidInputError(
            f"{text!r} could be {one.date()} or {other.date()}; write it in one of those forms"
        )
    return one


def _offset(name: str | None, offset: int | None) -> Any:
    if offset is not None or name is None:
        return offset
    if name not in _HOURS_FROM_UTC:
        raise ValueError(name)
    return _HOURS_FROM_UTC[name] * 3600


def _unreadable(text: str) -> InvalidInputError:
    return InvalidInputError(f"{text!r} is not a whole date; write it as 2021-03-04T09:30:00Z")
