"""The story so far: for each period, its weightiest moments. Older periods are longer."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

from nca.memory_store.clock import DAY, from_seconds
from nca.memory_store.language.topics import subject_words
from nca.memory_store.records import LoggedMessage
from nca.memory_store.sleep.gists import Told, gist, personal_clauses, shortened, told, who
from nca.memory_store.sleep.insights import BY_THE_USER, Insights, drafted, insight_id

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Counted back from the last message: months that are told by the week, and years by the month.
MONTHS_IN_WEEKS = 3
YEARS_IN_MONTHS = 2
TRACES_WEIGHED = 16
MOMENTS = 3
MOMENT_CHARACTERS = 110
# A moment that shares more of its words with one already chosen tells nothing new.
MOST_OVERLAP = 0.5


def tell_story(parts: "Parts") -> None:
    insights, zone = Insights(parts), parts.settings.zone
    traces = told(parts)
    days = [from_seconds(trace.said_at).astimezone(zone).date() for trace in traces]
    latest = max(days, default=date.min)
    titles = {day: _period(day, latest) for day in sorted(set(days))}
    periods: defaultdict[str, list[Told]] = defaultdict(list)
    for trace, day in zip(traces, days, strict=True):
        periods[titles[day]].append(trace)
    old = insights.all("story")
    settled = {line.title for line in old if line.producer in BY_THE_USER}
    new, read = [], []
    for place, title in enumerate(dict.fromkeys(titles.values()), start=1):
        if title not in settled and (moments := _moments(parts, periods[title])):
            id, text = insight_id("story", title, moments), f"{title}: {_told(moments)}"
            new.append(drafted(id, "story", title, text, place / len(periods), moments))
            read += moments
    insights.replace(old, new, read)


def _period(day: date, latest: date) -> str:
    if (latest.year - day.year) * 12 + latest.month - day.month < MONTHS_IN_WEEKS:
        monday = day - day.weekday() * DAY
        return f"Week of {monday.day} {monday:%B %Y}"
    return f"{day:%B %Y}" if latest.year - day.year < YEARS_IN_MONTHS else str(day.year)


def _moments(parts: "Parts", traces: Sequence[Told]) -> list[LoggedMessage]:
    """What the user told of their life or, in a period with none of that, what they asked."""
    weights = {t.seq: t.weight for t in heapq.nlargest(TRACES_WEIGHED, traces, lambda t: t.weight)}
    messages = sorted(parts.log.by_seq(weights), key=lambda message: -weights[message.seq])
    chosen: list[LoggedMessage] = []
    seen: set[str] = set()
    for message in [m for m in messages if personal_clauses(m.text)] or messages:
        words = set(subject_words(gist(message.text)))
        if words and len(words & seen) <= MOST_OVERLAP * len(words):
            chosen.append(message)
            seen |= words
        if len(chosen) == MOMENTS:
            break
    return sorted(chosen, key=lambda message: (message.at, message.seq))


def _told(moments: Sequence[LoggedMessage]) -> str:
    pieces, speaker = [], None
    for message in moments:
        lead = f"{who(message)} said " if who(message) != speaker else ""
        pieces.append(f'{lead}"{shortened(gist(message.text), MOMENT_CHARACTERS)}"')
        speaker = who(message)
    return "; ".join(pieces)
