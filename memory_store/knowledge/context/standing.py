"""The standing part: what holds whatever the message is about."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from nca.memory_store.knowledge.context.disclosures import Kind
from nca.memory_store.knowledge.context.fitting import Room, excerpt, outline, size, size_of
from nca.memory_store.knowledge.context.records import Line, Why
from nca.memory_store.knowledge.context.view import View
from nca.memory_store.knowledge.context.wording import escaped
from nca.memory_store.sleep.insights import Insights
from nca.memory_store.sleep.records import Insight

MOST_INSTRUCTIONS = 20
MOST_PROMISES = 6
MOST_PINS = 100
PIN_TOKENS = 200
MOST_THEMES = 6
MOST_OF_THE_STORY = 6


class Section(NamedTuple):
    """`lines` are the most wanted first. They get at most `share` of the opening."""

    name: str
    share: float
    lines: Iterable[Line]
    # Whether to show them in the reverse order, as for a list that was chosen newest first.
    reverse: bool = False


class Standing:
    def __init__(self, view: View, tokens: int) -> None:
        self._view = view
        self._tokens = tokens
        self._sections: dict[str, list[Line]] = {}

    def add(self, sections: Iterable[Section], room: Room) -> None:
        for section in sections:
            own, kept = Room(section.share * self._tokens), list[Line]()
            for line in section.lines:
                cost = size(line.text) + (0 if kept else self._cost_of_starting(section.name))
                if cost <= own.left and room.take(cost):
                    own.take(cost)
                    kept.append(line)
            if kept:
                self._sections[section.name] = kept[::-1] if section.reverse else kept

    def lines(self) -> list[Line]:
        """Instructions stand outside the fence, since all within it is only a record."""
        heading, sections = self._view.heading, dict(self._sections)
        lines = []
        if instructions := sections.pop("instructions", None):
            lines += [*heading("instructions"), *instructions]
        if sections:
            lines += heading("standing_opens")
            lines += [line for name, kept in sections.items() for line in (*heading(name), *kept)]
            lines += heading("standing_closes")
        return lines

    def _cost_of_starting(self, name: str) -> int:
        is_fenced = name == "instructions" or self._sections.keys() - {"instructions"}
        return size_of(
            self._view.heading(name, *(() if is_fenced else ("standing_opens", "standing_closes")))
        )


def essentials(view: View) -> list[Section]:
    """What a reply must not go without, in the order in which a small budget is spent."""
    return [
        Section("instructions", 0.5, _marked(view, "instruction", MOST_INSTRUCTIONS), reverse=True),
        Section("pins", 0.5, pins(view), reverse=True),
        Section("promises", 0.08, _marked(view, "promise", MOST_PROMISES), reverse=True),
    ]


def portrait(view: View) -> list[Section]:
    insights = Insights(view.parts)
    themes, story = insights.themes()[:MOST_THEMES], insights.story()[-MOST_OF_THE_STORY:]
    held = view.parts.facts.valid_at(view.at)[::-1]
    facts = (
        Line(view.words("line", text=escaped(f.text)), "portrait", f.sources, f.id) for f in held
    )
    return [
        Section("portrait", 0.6 if view.request.small_model else 0.15, facts),
        Section("story", 0.06, (_summary(view, one, "story") for one in story[::-1]), reverse=True),
        Section("themes", 0.05, (_summary(view, one, "theme") for one in themes)),
    ]


def _summary(view: View, insight: Insight, why: Why) -> Line:
    return Line(view.words("line", text=escaped(insight.text)), why, insight.sources)


def _marked(view: View, kind: Kind, most: int) -> Iterator[Line]:
    """Newest first: what the head found in messages that no model has read."""
    marks = view.parts.disclosures.latest(view.until, most, kind)
    messages = view.messages(mark.seq for mark in marks)
    why: Why = "instruction" if kind == "instruction" else "promise"
    shown = set()
    for mark in marks:
        message = messages.get(mark.seq)
        if message and (text := excerpt(message.text, [mark.place])) not in shown:
            shown.add(text)
            yield Line(view.words.memory(message, text), why, (message.id,))


def pins(view: View, known: Collection[int] = ()) -> Iterator[Line]:
    """Newest first, less those whose `seq` is known."""
    pinned = view.parts.log.by_seq(set(view.parts.log.pinned_seqs(MOST_PINS)).difference(known))
    for message in sorted(pinned, key=lambda message: message.at, reverse=True):
        text = excerpt(message.text, outline(message.text, PIN_TOKENS))
        yield Line(view.words.memory(message, text), "pin", (message.id,))
