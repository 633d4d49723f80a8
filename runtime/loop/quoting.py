"""Works out the dates in a recalled passage. Models count badly from the day it was said."""

from nca.memory_store.clock import DAY
from nca.memory_store.language.dates import TimeSpan, time_references
from nca.memory_store.records import Hit

LONGEST_WEEKEND = 3 * DAY
SHORTEST_MONTH = 28 * DAY
LONGEST_MONTH = 32 * DAY
SHORTEST_YEAR = 365 * DAY


def dated(hit: Hit) -> str:
    """As in "I ran a race yesterday [7 May 2023]"."""
    text = hit.passage
    for span in time_references(text, hit.at):
        if str(span.start.year) not in span.phrase:
            text = text.replace(span.phrase, f"{span.phrase} [{_period(span)}]", 1)
    return text


def _period(span: TimeSpan) -> str:
    start, length = span.start, span.end - span.start
    if length >= SHORTEST_YEAR:
        return str(start.year)
    if length >= SHORTEST_MONTH:
        return f"{'from ' if length > LONGEST_MONTH else ''}{start:%B %Y}"
    return f"{'the week of ' if length > LONGEST_WEEKEND else ''}{start.day} {start:%B %Y}"
