"""The stretches of time that English phrases name: "last Friday", "on 3 March", "in two weeks"."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Literal

from nca.memory_store.records import Record

MAX_REFERENCES = 32
# A long document's dates are not the speaker's own, and reading them all would be slow.
MAX_CHARACTERS = 20_000

Tense = Literal["past", "present", "future"]
Bounds = tuple[datetime, datetime]


class TimeSpan(Record):
    """From `start` up to, but not including, `end`."""

    phrase: str
    start: datetime
    end: datetime


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
# First months, in the northern hemisphere.
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_HOLIDAYS = {"christmas": (12, 25), "halloween": (10, 31), "valentine": (2, 14)}
_NUMBERS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4} | {
    name: number
    for number, name in enumerate(
        "one two three four five six seven eight nine ten eleven twelve".split(),  # noqa: SIM905
        start=1,
    )
}
_VAGUE = {"couple", "few", "several"}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}
_DAYS_AWAY = {
    "day before yesterday": -2,
    "yesterday": -1,
    "last night": -1,
    "tomorrow": 1,
    "day after tomorrow": 2,
}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
# "These 2 may break" holds no date, but "2 may at noon" does.
_NOT_A_VERB = r"(?!(?<=\d )(?-i:may|march) (?!(?:at(?! l)|and|but|for|from|is|so|until)\b)[a-z])"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_ITS_YEAR = rf"(?:,? ?(?:of )?{_YEAR}|,? (?:of )?(?P<year_step>last|this|next) year)"
_STEP = r"(?:this (?=past|coming))?(?P<step>last|past|previous|this|next|coming)"
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})(?: of)?"
_UNIT = r"(?P<unit>day|weekend|week|fortnight|month|year)s?"
_WEEKDAY = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_SEASON = rf"(?P<season>{'|'.join(_SEASONS)})"
_PREPOSITION = (
    r"(?:in|during|since|until|by|of|from|for|through|around|before|after|early|late|mid)"
)

_FUTURE = re.compile(
    r"\b(?:will|shall|going to|gonna|plan(?:s|ning)?|upcoming|due|scheduled|booked|until|remind)\b"
    r"|['’]ll\b"
    # A promise is reported in the past, and is for a day to come.
    r"|\b(?:said|told \w+(?: \w+)?|promised(?: \w+)?) (?:that )?(?:I|we)(?: would|['’]d)\b"
    r"(?! (?:been|had|already|\w+ed)\b)",
    re.I,
)
_PAST = re.compile(
    r"\b(?:was|were|did|had|been|since|back|went|took|saw|met|made|came|left|ran|won|lost"
    r"|bought|sold|began|gave|told|said|found|spent|ate|flew|drove|broke|wrote|\w{2,20}[^e\W]ed"
    # "I've got an exam on Friday" tells of one to come.
    r"|(?<!ve )got)\b",
    re.I,
)
_PRESENT = re.compile(r"\b(?:is|are|am|wants?|needs?)\b", re.I)
_NEXT_CLAUSE = re.compile(r"(?:,|\b(?:and|but|so|because)) (?=(?:I|we|he|she|they)\b)", re.I)


def tense(sentence: str) -> Tense:
    if _FUTURE.search(sentence):
        return "future"
    return "past" if _PAST.search(sentence) else "present"


def time_references(text: str, said_at: datetime) -> list[TimeSpan]:
    """In order of appearance. `said_at` is in the speaker's zone, and so are the results."""
    text = text[:MAX_CHARACTERS]
    words = set(_CLUE.findall(text.lower()))
    found: dict[tuple[int, int], TimeSpan] = {}
    today = said_at.replace(hour=0, minute=0, second=0, microsecond=0)
    for clues, pattern, resolve in _RULES:
        if words.isdisjoint(clues):
            continue
        for match in pattern.finditer(text):
            if len(found) == MAX_REFERENCES:
                break
            if any(match.start() < end and start < match.end() for start, end in found):
                continue
            try:
                start, end = resolve(_Phrase(match, today))
            except (ValueError, KeyError, OverflowError):  # "31 February" names no day
                continue
            found[match.span()] = TimeSpan(phrase=match[0], start=start, end=end)
    return [found[place] for place in sorted(found)]


class _Phrase:
    """A match, and what its gaps are filled from."""

    def __init__(self, match: re.Match[str], today: datetime) -> None:
        self._match = match
        self.parts = {name: value.lower() for name, value in match.groupdict().items() if value}
        self.today = today

    def tense(self) -> Tense:
        text, (start, end) = self._match.string, self._match.span()
        before = re.split(r"[.!?\n]", text[max(0, start - 120) : start])[-1]
        after = re.split(r"[.!?\n]", text[end : end + 120])[0]
        whole = tense(f"{before}{self._match[0]}{after}")
        # In "it is on Friday and I've bought nothing", the past is another clause's.
        clause = f"{_NEXT_CLAUSE.split(before)[-1]} {_NEXT_CLAUSE.split(after)[0]}"
        return tense(clause) if whole == "past" and _PRESENT.search(clause) else whole

    def month(self) -> int:
        name = self.parts["month"]
        return int(name) if name.isdigit() else _MONTHS.index(name[:3]) + 1

    def count(self) -> int:
        return _NUMBERS.get(self.parts["count"]) or int(self.parts["count"])

    def yearly(self, bounds_in: Callable[[int], Bounds]) -> Bounds:
        """The year meant for something that comes round every year."""
        if "year" in self.parts:
            return bounds_in(int(self.parts["year"]))
        if "year_step" in self.parts:
            return bounds_in(self.today.year + _STEPS[self.parts["year_step"]])
        return self.choose([bounds_in(self.today.year + offset) for offset in (-2, -1, 0, 1)])

    def choose(self, options: list[Bounds], default: Tense = "present") -> Bounds:
        step, today = _STEPS.get(self.parts.get("step", "")), self.today
        if step == -1:
            return max(option for option in options if option[1] <= today)
        if step == 1:
            return min(option for option in options if option[0] > today)
        when = self.tense()
        when = default if when == "present" else when
        if when == "past":
            return max(option for option in options if option[0] <= today)
        if when == "future":
            return min(option for option in options if option[1] > today)
        return min(options, key=lambda o: max(o[0] - today, today - o[1]))


def _days(start: datetime, count: int = 1) -> Bounds:
    return start, start + timedelta(days=count)


def _months(today: datetime, year: int, month: int, count: int = 1) -> Bounds:
    def first_of(number: int) -> datetime:
        return today.replace(year=year + (number - 1) // 12, month=(number - 1) % 12 + 1, day=1)

    return first_of(month), first_of(month + count)


def _period(today: datetime, unit: str, offset: int) -> Bounds:
    """The calendar day, week, month or year that lies `offset` of them away."""
    monday = today - timedelta(days=today.weekday())
    match unit:
        case "day":
            return _days(today + timedelta(days=offset))
        case "weekend":
            return _days(monday + timedelta(days=5, weeks=offset), 2)
        case "week":
            return _days(monday + timedelta(weeks=offset), 7)
        case "fortnight":
            return _days(monday + timedelta(weeks=2 * offset), 7)
        case "month":
            return _months(today, today.year, today.month + offset)
    return _months(today, today.year + offset, 1, 12)


def _date(phrase: _Phrase) -> Bounds:
    month, day = phrase.month(), int(phrase.parts["day"])
    if month > 12:
        month, day = day, month
    return phrase.yearly(lambda year: _days(phrase.today.replace(year, month, day)))


def _holiday(phrase: _Phrase) -> Bounds:
    month, day = _HOLIDAYS[phrase.parts["holiday"]]
    return phrase.yearly(lambda year: _days(phrase.today.replace(year, month, day)))


def _month(phrase: _Phrase) -> Bounds:
    return phrase.yearly(lambda year: _months(phrase.today, year, phrase.month()))


def _season(phrase: _Phrase) -> Bounds:
    first = _SEASONS[phrase.parts["season"]]
    return phrase.yearly(lambda year: _months(phrase.today, year, first, 3))


def _year(phrase: _Phrase) -> Bounds:
    return _months(phrase.today, int(phrase.parts["year"]), 1, 12)


def _weekday(phrase: _Phrase) -> Bounds:
    away = _WEEKDAYS.index(phrase.parts["weekday"][:3]) - phrase.today.weekday()
    days = [_days(phrase.today + timedelta(days=away, weeks=weeks)) for weeks in (-1, 0, 1)]
    if "week_step" in phrase.parts:
        return days[1 + _STEPS[phrase.parts["week_step"]]]
    return phrase.choose(days, default="future")


def _weekend(phrase: _Phrase) -> Bounds:
    return phrase.choose([_period(phrase.today, "weekend", n) for n in (-1, 0, 1)], "future")


def _near_day(phrase: _Phrase) -> Bounds:
    return _period(phrase.today, "day", _DAYS_AWAY.get(phrase.parts["name"], 0))


def _near_period(phrase: _Phrase) -> Bounds:
    return _period(phrase.today, phrase.parts["unit"], _STEPS[phrase.parts["step"]])


def _distance(phrase: _Phrase) -> Bounds:
    offset = phrase.count() * (-1 if "ago" in phrase.parts else 1)
    slack = int(phrase.parts["count"] in _VAGUE)
    today, unit = phrase.today, phrase.parts["unit"]
    return _period(today, unit, offset - slack)[0], _period(today, unit, offset + slack)[1]


def _stretch(phrase: _Phrase) -> Bounds:
    """ "The past two weeks" runs up to today, and "the next month" from it."""
    days = {"day": 1, "weekend": 7, "week": 7, "fortnight": 14, "month": 31, "year": 366}
    length = days[phrase.parts["unit"]] * (phrase.count() if "count" in phrase.parts else 1)
    back = length if _STEPS[phrase.parts["step"]] < 0 else 0
    return _days(phrase.today - timedelta(days=back), length + 1)


def _other_day(phrase: _Phrase) -> Bounds:
    return _days(phrase.today - timedelta(days=7), 7)


# A rule is tried only on a text that holds one of its clues; most texts hold none.
_UNITS = ("day", "week", "fortnight", "month", "year")
_YEARS = ("19", "20")
_CLUE = re.compile(
    rf"night|morning|afternoon|evening|tomorrow|fortnight|day|week|month|year|19|20|/"
    rf"|{'|'.join([*_MONTHS, *_SEASONS, *_HOLIDAYS])}|fri|tues|thur|wed\b|mon\b"
)

# Longer forms come first, since a phrase is claimed by the first rule that matches it.
_RULES: list[tuple[frozenset[str], re.Pattern[str], Callable[[_Phrase], Bounds]]] = [
    (frozenset(clues), re.compile(rf"\b{pattern}\b", re.I), resolve)
    for clues, pattern, resolve in [
        (_YEARS, rf"{_YEAR}[-/](?P<month>[01]?\d)[-/](?P<day>[0-3]?\d)", _date),
        (_YEARS, rf"(?P<month>[0-3]?\d)/(?P<day>[0-3]?\d)/{_YEAR}", _date),
        (_YEARS, rf"(?P<day>[0-3]?\d)\.(?P<month>[01]?\d)\.{_YEAR}", _date),
        (["/"], r"on (?P<month>[0-3]?\d)/(?P<day>[0-3]?\d)", _date),
        (
            _MONTHS,
            rf"(?:{_WEEKDAY}),? (?:the )?)?{_DAY} (?:of )?{_NOT_A_VERB}{_MONTH}{_ITS_YEAR}?",
            _date,
        ),
        (_MONTHS, rf"(?:{_WEEKDAY}),? )?{_MONTH}\.? (?:the )?{_DAY}{_ITS_YEAR}?", _date),
        (_MONTHS, rf"{_MONTH}{_ITS_YEAR}", _month),
        (_MONTHS, rf"(?:{_STEP}|{_PREPOSITION})[ -](?!(?-i:may|mar|jan|Jan)\b){_MONTH}", _month),
        (_SEASONS, rf"{_SEASON}{_ITS_YEAR}", _season),
        (_SEASONS, rf"(?:{_STEP}|(?:in|during|over) the) {_SEASON}", _season),
        (_HOLIDAYS, rf"(?:{_STEP}|on|at|for|over) (?P<holiday>{'|'.join(_HOLIDAYS)})", _holiday),
        (_UNITS, rf"{_COUNT} {_UNIT} (?:(?P<ago>ago|back)|from (?:now|today))", _distance),
        (_UNITS, rf"in {_COUNT} {_UNIT}", _distance),
        (["day"], rf"{_WEEKDAY}),? (?:of )?(?P<week_step>last|this|next) week", _weekday),
        (["day"], rf"(?:{_STEP} |on )?{_WEEKDAY})", _weekday),
        (
            ["fri", "tues", "thur", "wed", "mon"],
            rf"(?:{_STEP}|on) (?P<weekday>mon|tues|wed|thurs?|fri)",
            _weekday,
        ),
        (["week"], rf"(?:{_STEP}|(?:over|at|on) the) weekend", _weekend),
        (
            _UNITS,
            rf"the (?P<step>last|past|next|coming) (?:{_COUNT} )?{_UNIT}(?! of\b)",
            _stretch,
        ),
        (_UNITS, rf"(?<!the ){_STEP} (?P<unit>week|month|year)", _near_period),
        (
            ["day", "night", "tomorrow", "morning", "afternoon", "evening"],
            rf"(?P<name>{'|'.join(_DAYS_AWAY)}|today|tonight|this (?:morning|afternoon|evening))",
            _near_day,
        ),
        (["day"], r"the other day", _other_day),
        (
            _YEARS,
            rf"(?:in|during|since|until|before|after|early|late|mid|(?:end|start) of) {_YEAR}",
            _year,
        ),
    ]
]
