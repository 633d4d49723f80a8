"""The standing part: what holds whatever the message is about."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.context.fitting import Room, excerpt, outline, size, size_of
from nca.memory_store.knowledge.context.records import Line, Why
from nca.memory_store.knowledge.context.view import View
from nca.memory_store.knowledge.context.wording import escaped
from nca.memory_store.knowledge.disclosures import Disclosure, is_own_request
from nca.memory_store.knowledge.facts.records import Fact, FactKind
from nca.memory_store.knowledge.insights import RULES, Insight
from nca.memory_store.records import LoggedMessage

MOST_INSTRUCTIONS = 20
MOST_PROMISES = 6
FEWEST_PROMISE_WORDS = 5
ASKED_TOKENS = 80
MOST_PINS = 100
PIN_TOKENS = 200
MOST_THEMES = 6
MOST_OF_THE_STORY = 6
MOST_GISTS = 5
# Only the newest facts are weighed, and search finds the rest.
MOST_WEIGHED = 2000
# What a fact of each kind starts with. How telling its message was adds about 1 at most.
WORTH: dict[FactKind, float] = {"preference": 0.5, "fact": 0.35, "plan": 0.25}
# That much more for one just said, halving in so many days.
FRESHNESS = 0.25
HALF_LIFE_DAYS = 60
# And for each time that it was said again.
REPEAT = 0.1
MOST_REPEATS = 3
WHO_THEY_ARE = 0.3

_ORDER = (
    *("constraints", "pins", "portrait", "upcoming", "promises"),
    *("themes", "story", "gists"),
)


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
        for section in (one for one in sections if one.name not in self._sections):
            own, kept = Room(section.share * self._tokens), list[Line]()
            start = self._cost_of_starting(section.name)
            for line in section.lines:
                cost = size(line.text) + (0 if kept else start)
                if cost <= own.left and room.take(cost):
                    own.take(cost)
                    kept.append(line)
            if kept:
                self._sections[section.name] = kept[::-1] if section.reverse else kept

    def lines(self) -> list[Line]:
        """Instructions stand outside the fence, since all within it is only a record."""
        heading, sections = self._view.heading, self._sections
        lines = []
        if "instructions" in sections:
            lines += [*heading("instructions"), *sections["instructions"]]
        if fenced := [name for name in _ORDER if name in sections]:
            lines += heading("standing_opens")
            lines += [line for name in fenced for line in (*heading(name), *sections[name])]
            lines += heading("standing_closes")
        return lines

    def _cost_of_starting(self, name: str) -> int:
        is_fenced = name == "instructions" or self._sections.keys() - {"instructions"}
        fence = () if is_fenced else ("standing_opens", "standing_closes")
        return size_of(self._view.heading(name, *fence))


def essentials(view: View) -> list[Section]:
    """What a reply must not go without, in the order in which a small budget is spent."""
    upcoming = sorted(
        filter(view.lies_ahead, view.held), key=lambda f: f.happens_at or f.valid_from
    )
    return [
        Section(
            "instructions",
            0.5,
            _instructions_or_promises(view, "instruction", MOST_INSTRUCTIONS),
            True,
        ),
        Section("constraints", 0.8, _stated(view, "constraint", "constraint")),
        Section("pins", 0.5, pins(view), reverse=True),
        Section("upcoming", 0.15, (view.fact_line(fact, "upcoming") for fact in upcoming)),
        Section(
            "promises",
            0.12,
            _instructions_or_promises(view, "promise", MOST_PROMISES),
            reverse=True,
        ),
    ]


def portrait(view: View) -> list[Fact]:
    """All else that holds, the most telling first."""
    facts = [
        fact
        for fact in view.held
        if fact.kind not in ("instruction", "constraint", "promise") and not view.lies_ahead(fact)
    ][:MOST_WEIGHED]
    telling = view.knowledge.disclosures.peaks(id for fact in facts for id in fact.sources)

    def worth(fact: Fact) -> float:
        age = max(0.0, (view.at - fact.said_at) / DAY)
        freshness: float = FRESHNESS * 0.5 ** (age / HALF_LIFE_DAYS)
        return (
            WORTH.get(fact.kind, 0)
            + max(telling.get(id, 0.0) for id in fact.sources)
            + freshness
            + REPEAT * min(MOST_REPEATS, len(fact.sources) - 1)
            + WHO_THEY_ARE * (fact.section == "Identity")
        )

    return sorted(facts, key=worth, reverse=True)


def summaries(view: View, *, by_rules_too: bool = True) -> list[Section]:
    """What the rules make of themes and the story only quotes a few messages."""
    story = _by(view.knowledge.insights.story()[::-1], by_rules_too)[:MOST_OF_THE_STORY]
    return [
        *themes(view, by_rules_too=by_rules_too),
        Section("gists", 0.08, _gists(view), reverse=True),
        Section("story", 0.06, _insights(view, story, "story"), reverse=True),
    ]


def themes(view: View, *, by_rules_too: bool) -> list[Section]:
    found = _by(view.knowledge.insights.themes(), by_rules_too)[:MOST_THEMES]
    return [Section("themes", 0.07, _insights(view, found, "theme"))]


def _by(insights: Sequence[Insight], rules_too: bool) -> list[Insight]:
    return [one for one in insights if rules_too or one.producer != RULES]


def pins(view: View, known: Collection[int] = ()) -> Iterator[Line]:
    """Newest first, less those whose `seq` is known."""
    pinned = view.log.by_seq(set(view.log.pinned_seqs(MOST_PINS)).difference(known))
    for message in sorted(pinned, key=lambda message: message.at, reverse=True):
        text = excerpt(message.text, outline(message.text, PIN_TOKENS))
        yield Line(view.words.memory(message, text), "pin", (message.id,))


def _stated(view: View, kind: FactKind, why: Why) -> Iterator[Line]:
    return (view.fact_line(fact, why) for fact in view.held if fact.kind == kind)


def _instructions_or_promises(
    view: View, kind: Literal["instruction", "promise"], most: int
) -> list[Line]:
    """Newest first: the facts of a kind, and what the head found where no model has read."""
    dated = [(fact.said_at, view.fact_line(fact, kind)) for fact in view.held if fact.kind == kind]
    marks = view.knowledge.disclosures.latest(view.until, most, kind)
    unread = view.knowledge.stretches.unread(mark.seq for mark in marks)
    messages = view.messages(unread - view.knowledge.facts.overruled_sources())
    shown = set()
    worded = view.words.instruction if kind == "instruction" else view.words.memory
    stated = {id for fact in view.told if fact.kind == kind for id in fact.sources}
    for mark in marks:
        if (message := messages.get(mark.seq)) is None or message.id in stated:
            continue
        for said, text in _with_context(view, message, mark):
            if text not in shown:
                shown.add(text)
                line = worded(said, text)
                dated.append((said.at, Line(line, kind, (said.id,))))
    return [line for _, line in sorted(dated, key=lambda pair: pair[0], reverse=True)]


def _with_context(
    view: View, message: LoggedMessage, mark: Disclosure
) -> list[tuple[LoggedMessage, str]]:
    """Last said first. One rule often comes with others, and "I will" means nothing alone."""
    if mark.kind == "instruction" and is_own_request(message.text, (0, len(message.text))):
        return [(message, message.text)]
    text = excerpt(message.text, [mark.place])
    is_bare = mark.kind == "promise" and len(text.split()) < FEWEST_PROMISE_WORDS
    asked = view.log.before(message, int(is_bare))
    return [(message, text), *((m, excerpt(m.text, outline(m.text, ASKED_TOKENS))) for m in asked)]


def _gists(view: View) -> Iterator[Line]:
    for stretch in view.knowledge.stretches.latest(view.until, MOST_GISTS):
        if not view.request.in_view.issuperset(stretch.sources):
            date, text = view.words.date(stretch.end), escaped(stretch.text)
            line = view.words("dated_line", date=date, text=text)
            yield Line(line, "gist", (*stretch.sources, *stretch.draws_on))


def _insights(view: View, insights: Sequence[Insight], why: Why) -> Iterator[Line]:
    for insight in insights:
        if insight.end <= view.until:
            yield Line(view.words("line", text=escaped(insight.text)), why, insight.sources)
