"""The story so far with no model: each period's weightiest moments. Older periods are longer."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime

from nca.memory_store.clock import DAY, from_seconds
from nca.memory_store.knowledge.insights import MODEL, RULES, drafted, insight_id
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.sleep.quotable import quotable, who
from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.attention import Weighty
from nca.memory_store.text.excerpts import shortened
from nca.memory_store.text.gist import gist, personal_clauses
from nca.memory_store.text.topics import subject_words

# Counted back from the last message: months that are told by the week, and years by the month.
MONTHS_IN_WEEKS = 3
YEARS_IN_MONTHS = 2
TRACES_WEIGHED = 16
MOMENTS = 3
MOMENT_CHARACTERS = 110
# A moment that shares more of its words with one already chosen tells nothing new.
MOST_OVERLAP = 0.5


def tell_story(knowledge: Knowledge) -> None:
    """For the periods that neither a model nor the user has told."""
    insights, title_of = knowledge.insights, periods_of(knowledge)
    periods: defaultdict[str, list[Weighty]] = defaultdict(list)
    for trace in sorted(quotable(knowledge), key=lambda trace: trace.said_at):
        periods[title_of(from_seconds(trace.said_at))].append(trace)
    lines = insights.all("story")
    # Weeks become a month as they age, and are then told again.
    old = [
        line
        for line in lines
        if line.producer == RULES or (line.producer == MODEL and line.title != title_of(line.end))
    ]
    settled = {line.title for line in lines if line not in old}
    new, read = [], []
    for place, (title, traces) in enumerate(periods.items(), start=1):
        if title not in settled and (moments := _moments(knowledge, traces)):
            id, text = insight_id("story", title, moments), f"{title}: {_told(moments)}"
            new.append(drafted(id, "story", title, text, place / len(periods), moments))
            read += moments
    insights.replace(old, new, read)


def periods_of(knowledge: Knowledge) -> Callable[[datetime], str]:
    """The title of the period that a moment lies in."""
    now, zone = knowledge.file.clock(), knowledge.file.settings.zone
    latest = next((message.at for message in knowledge.file.log.latest(now, 1)), now).astimezone(
        zone
    )
    return lambda moment: _period(moment.astimezone(zone).date(), latest.date())


def _period(day: date, latest: date) -> str:
    if (latest.year - day.year) * 12 + latest.month - day.month < MONTHS_IN_WEEKS:
        monday = day - day.weekday() * DAY
        return f"Week of {monday.day} {monday:%B %Y}"
    return f"{day:%B %Y}" if latest.year - day.year < YEARS_IN_MONTHS else str(day.year)


def _moments(knowledge: Knowledge, traces: Sequence[Weighty]) -> list[LoggedMessage]:
    """What the user told of their life."""
    weights = {t.seq: t.weight for t in heapq.nlargest(TRACES_WEIGHED, traces, lambda t: t.weight)}
    messages = sorted(knowledge.file.log.by_seq(weights), key=lambda message: -weights[message.seq])
    chosen: list[LoggedMessage] = []
    seen: set[str] = set()
    for message in [m for m in messages if personal_clauses(m.text)] or messages[:1]:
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
