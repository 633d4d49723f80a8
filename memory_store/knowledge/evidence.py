"""What code can check of a model's words, in any language: quotes, names, numbers and dates."""

import calendar
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from functools import cached_property

from dateutil.parser import isoparse
from dateutil.relativedelta import relativedelta

from nca.memory_store.knowledge.facts.records import USER
from nca.memory_store.records import LoggedMessage
from nca.memory_store.text.words import content_words, fold

LONGEST_QUOTE = 600
# A name may be inflected, as Kraków is to Krakowie, so only its opening has to match.
INFLECTION = 2
SHORTEST_STEM = 4
RARE_WORD_MESSAGES = 2
NOUNS_HAVE_CAPITALS = ("de", "lb")

_WORD = re.compile(r"[^\W_]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_ISO_DATE = re.compile(r"\b\d{4}-\d\d(?:-\d\d(?:[T ]\d\d:\d\d)?)?\b")
# After a word, and so neither at the start of a sentence nor a unit that follows its number.
_INSIDE_A_SENTENCE = re.compile(r"(?:(?<=[^\W\d][ (])|(?<=[,;] ))[^\W\d_]+")
_QUOTED_BLOCK = re.compile(r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.MULTILINE)
_OF_EVERY_FACT = frozenset(content_words(USER))
_CALENDAR = frozenset(fold(name) for name in (*calendar.month_name, *calendar.day_name))


def find_quote(quote: str, text: str) -> str | None:
    """The text's own spelling of the quote: models tidy case, spacing and punctuation."""
    if not (words := _WORD.findall(quote[:LONGEST_QUOTE])):
        return None
    found = re.search(r"[\W_]*".join(map(re.escape, words)), text, re.IGNORECASE)
    return found[0] if found else None


def without_quoted_blocks(text: str) -> str:
    return _QUOTED_BLOCK.sub("\n", text)


def period(written: str, zone: tzinfo | None) -> tuple[datetime, datetime] | None:
    """The year, month or day that an ISO date names, from the time of day if it has one."""
    try:
        start = isoparse(written := written.strip())
    except ValueError:
        return None
    if not 1000 <= start.year < 9000:
        return None
    start = start.replace(tzinfo=start.tzinfo or zone)
    lengths = {len("2000"): relativedelta(years=1), len("2000-01"): relativedelta(months=1)}
    return start, start.replace(hour=0, minute=0) + lengths.get(len(written), timedelta(days=1))


class Evidence:
    """All that a call was shown. `messages` are those whose words may be in it, nearest first."""

    def __init__(self, shown: Iterable[str], messages: Sequence[LoggedMessage]) -> None:
        self._shown = "\n".join(shown)
        self._messages = messages

    def has_name(self, name: str) -> bool:
        return all(
            word[: max(SHORTEST_STEM, len(word) - INFLECTION)] in self._folded
            for word in _WORD.findall(fold(name))
        )

    def bears_out(
        self, text: str, language: str, names: Iterable[str] = (), dates: Iterable[str] = ()
    ) -> bool:
        """Whether each name and number in a text was shown, or is part of a date worked out."""
        by_capitals = language[:2].lower() not in NOUNS_HAVE_CAPITALS
        undated = _ISO_DATE.sub("", text)
        numbers = {_digits(number) for number in _NUMBER.findall(undated)}
        numbers -= {_digits(number) for date in dates for number in _NUMBER.findall(date)}
        capitalised = [
            word
            for word in (_INSIDE_A_SENTENCE.findall(undated) if by_capitals else ())
            if word[0].isupper() and fold(word) not in _CALENDAR
        ]
        named = [name for name in names if name in text]
        return numbers <= self._numbers and all(map(self.has_name, (*capitalised, *named)))

    def lenders(self, text: str, cited: Iterable[str]) -> tuple[str, ...]:
        """Ids of the messages that a text may have words from, beyond those that it cites.

        Whatever rests on these as well can keep no word of a forgotten message alive.
        """
        own = {word for id in cited for word in self._words.get(id, ())}
        holders = [
            [id for id, words in self._words.items() if word in words]
            for word in sorted(set(content_words(text)) - own - _OF_EVERY_FACT)
        ]
        found: dict[str, None] = {}
        # A word that many messages hold is no secret of any one, and one of them will do.
        for ids in sorted(holders, key=len):
            if len(ids) <= RARE_WORD_MESSAGES:
                found |= dict.fromkeys(ids)
            elif found.keys().isdisjoint(ids):
                found[ids[0]] = None
        return tuple(found)

    @cached_property
    def _folded(self) -> str:
        return fold(self._shown)

    @cached_property
    def _numbers(self) -> set[str]:
        written = _NUMBER.findall(self._shown)
        pieces = (piece for number in written for piece in re.split("[.,]", number))
        years = (message.at.year + step for message in self._messages for step in (-1, 0, 1))
        return {_digits(number) for number in (*written, *pieces, *map(str, years))}

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        return {message.id: set(content_words(message.text)) for message in self._messages}


def _digits(number: str) -> str:
    """The same for 1,250, 1.250 and 1250."""
    return re.sub(r"\D", "", number).lstrip("0")
