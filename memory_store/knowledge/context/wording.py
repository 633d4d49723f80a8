"""Puts memories into words, so that none can pass for another, or for an instruction."""

import json
from datetime import datetime, tzinfo
from typing import Protocol

from nca.configs import wording
from nca.memory_store.clock import DAY, in_zone
from nca.memory_store.records import Role
from nca.memory_store.text.dates import TimeSpan, time_references
from nca.memory_store.text.excerpts import clipped, one_line

SPEAKER_CHARACTERS = 60
MOST_DATES = 3
LONGEST_WEEKEND = 3 * DAY
SHORTEST_MONTH = 28 * DAY
LONGEST_MONTH = 32 * DAY
SHORTEST_YEAR = 365 * DAY

_JSON = json.JSONEncoder(ensure_ascii=False)
_MEMORY = {"user": "memory", "assistant": "own_memory", "tool": "tool_memory"}


class Said(Protocol):
    @property
    def role(self) -> Role: ...

    @property
    def speaker(self) -> str | None: ...

    @property
    def at(self) -> datetime: ...


def escaped(text: str) -> str:
    """On one line, and unable to close the quotation marks around it."""
    return _JSON.encode(one_line(text))[1:-1]


class Wording:
    def __init__(self, zone: tzinfo, prompt: str = "context") -> None:
        self._zone = zone
        self._prompt = prompt

    def __call__(self, part: str, **values: object) -> str:
        return wording(self._prompt, part, **values)

    def date(self, moment: datetime) -> str:
        local = in_zone(moment, self._zone)
        return f"{local.day} {local:%B %Y}"

    def memory(self, said: Said, text: str, *, with_dates: bool = False) -> str:
        """A line that stands alone."""
        speaker, date = self._speaker(said, self(said.role)), self.date(said.at)
        line = self(_MEMORY[said.role], speaker=speaker, date=date, text=escaped(text))
        return line + self._dates(said, text) if with_dates else line

    def instruction(self, said: Said, text: str) -> str:
        speaker, date = self._speaker(said, self("user")), self.date(said.at)
        return self("instruction", speaker=speaker, date=date, text=escaped(text))

    def under_a_day(self, said: Said, text: str, *, with_dates: bool = False) -> str:
        unnamed = self("user_briefly" if said.role == "user" else said.role)
        line = self("said", speaker=self._speaker(said, unnamed), text=escaped(text))
        return line + self._dates(said, text) if with_dates else line

    def _speaker(self, said: Said, unnamed: str) -> str:
        if said.role == "assistant" or not said.speaker:
            return unnamed
        return escaped(clipped(said.speaker, SPEAKER_CHARACTERS))

    def _dates(self, said: Said, text: str) -> str:
        """As in "yesterday [7 May 2023]". Models count badly from the day that it was said."""
        dates = [
            f"{escaped(span.phrase)} [{_period(span)}]"
            for span in time_references(text, in_zone(said.at, self._zone))
            if str(span.start.year) not in span.phrase
        ]
        return " " + self("dates", dates=", ".join(dates[:MOST_DATES])) if dates else ""


def _period(span: TimeSpan) -> str:
    start, length = span.start, span.end - span.start
    if length >= SHORTEST_YEAR:
        return str(start.year)
    if length >= SHORTEST_MONTH:
        return f"{'from ' if length > LONGEST_MONTH else ''}{start:%B %Y}"
    return f"{'the week of ' if length > LONGEST_WEEKEND else ''}{start.day} {start:%B %Y}"
