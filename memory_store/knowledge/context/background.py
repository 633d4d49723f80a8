"""The background: the user's own words about themselves, then recent talk, in order of date."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.agenda import plans
from nca.memory_store.knowledge.context.fitting import Room, excerpt, outline, size, size_of
from nca.memory_store.knowledge.context.found import search, takes_extra_hits
from nca.memory_store.knowledge.context.records import Line, Why
from nca.memory_store.knowledge.context.view import View
from nca.memory_store.knowledge.disclosures import Disclosure
from nca.memory_store.records import LoggedMessage, Role
from nca.memory_store.text.sentences import PASSAGE_CHARACTERS, Place, passages
from nca.memory_store.text.words import fold

# No line is shorter, which bounds how many messages are worth reading for a budget.
SHORTEST_LINE_TOKENS = 6
USUAL_LINE_TOKENS = 16
# Characters for each token of room, allowing for messages that the prompt shows elsewhere.
WORTH_READING = 16
# Shares of the opening.
LAST_CONVERSATION = 0.1
DATED = 0.08
SUBJECT = 0.4
# Of the hits for the message that opens a conversation.
MOST_ON_SUBJECT = 80
LEFT_TO_FOUND = 15
WITH_NEXT = 5
LAST_MESSAGES = 6
# Of a message that is shown only for being recent.
RECENT_TOKENS = 120
# A message this short is quoted whole, since the rest of it costs little and may explain it.
BRIEF_CHARACTERS = 130
# A sentence that scores this share of its message's best one is quoted with it.
ALONGSIDE = 0.5
# How far salience, from 0 to 1, lifts a disclosure's score.
SALIENCE = 0.3
LOOK_AHEAD = 30 * DAY
# A later message this close to a plan may have moved or cancelled it.
SAME_PLAN = 0.4
LATER_WORDS = 2


class _Quote(NamedTuple):
    message: LoggedMessage
    line: Line
    is_whole: bool


class Background:
    def __init__(self, view: View, tokens: int) -> None:
        self._view = view
        self._tokens = tokens
        self._quotes: dict[int, _Quote] = {}
        self._days: set[tuple[str, str]] = set()
        self._most = tokens // SHORTEST_LINE_TOKENS

    def add_everything(self, room: Room, role: Role) -> bool:
        """All that one side ever said or, if that does not fit, nothing."""
        view = self._view
        most = self._most + len(view.request.in_view)
        said = view.log.all_if_few(view.until, role, most, WORTH_READING * room.left)
        if said is None:
            return False
        before, trial = (dict(self._quotes), set(self._days)), Room(room.left)
        if all(self._add(m, [(0, len(m.text))], "everything", trial) for m in view.unseen(said)):
            room.left = trial.left
            return True
        self._quotes, self._days = before
        return False

    def add_last_conversation(self, room: Room) -> None:
        """How it ended, for "where did we leave off?" and "what was the third one?"."""
        latest = self._recent(LAST_MESSAGES)
        with room.part(LAST_CONVERSATION * self._tokens) as own:
            for message in (m for m in latest if m.conversation == latest[0].conversation):
                most = own.left * 2 // 3 - SHORTEST_LINE_TOKENS
                if most < USUAL_LINE_TOKENS:
                    break
                self._add(message, outline(message.text, most), "last_conversation", own)

    def add_subject(self, room: Room) -> None:
        """For a conversation that opens with a question about the past: more on that subject.

        The found part shows the best matches. These are the next best, each with the message
        after it, which often holds the answer in other words.
        """
        view, inquiry = self._view, self._view.request.inquiry
        if not (view.request.conversation and inquiry and takes_extra_hits(view, inquiry.query)):
            return
        hits = search(view, inquiry, MOST_ON_SUBJECT)
        names_a_speaker = any("speaker" in hit.why for hit in hits)
        if not (inquiry.personal or inquiry.wide or names_a_speaker):
            return
        told = [hit for hit in hits if hit.role == "user"]
        messages = {one.id: one for one in view.log.by_id(hit.id for hit in told)}
        ranked = [(messages[hit.id], hit.passage) for hit in told if hit.id in messages]
        following = [
            (after, "")
            for message, _ in ranked[:WITH_NEXT]
            for after in view.log.after(message, 1)
            if after.role == "user" and after.at <= view.until
        ]
        with room.part(SUBJECT * self._tokens) as own:
            for message, passage in (*following, *ranked[LEFT_TO_FOUND:]):
                if message.id not in view.request.in_view:
                    self._add(message, _around(message.text, passage), "subject", own)

    def add_dated(self, room: Room) -> None:
        """What names a day soon to come and is unread, each with any later word on it."""
        view = self._view
        ahead = plans(view.knowledge, view.at - DAY, view.at + LOOK_AHEAD, view.until)
        unread = view.messages(view.knowledge.stretches.unread(plan.message.seq for plan in ahead))
        due = [(plan.message, plan.phrase) for plan in ahead if plan.message.seq in unread]
        with room.part(DATED * self._tokens) as own:
            for message, phrase in due:
                # The later word goes in first: a plan without it would mislead.
                if all(
                    self._add(m, _around(m.text, ""), "dated", own)
                    for m in self._later_words(message)
                ):
                    self._add(message, _around(message.text, phrase), "dated", own)

    def add_disclosures(self, room: Room, covered: Collection[str], least_read: float = 0) -> None:
        """`covered` are the ids of the messages that the standing part speaks for.

        One that a model has read and made no fact of needs a score of `least_read`.
        """
        unread = self._view.knowledge.stretches.unread(one.seq for one, _ in self._disclosures)
        for message, marks in self._disclosures:
            if room.left < USUAL_LINE_TOKENS:
                return
            if (
                message.id in covered
                or message.id in self._view.outdated
                or message.seq in self._quotes
            ):
                continue
            if message.seq in unread or max(mark.score for mark in marks) >= least_read:
                self._add(message, _telling(message.text, marks), "disclosure", room)

    def add_recent(self, room: Room) -> None:
        """Back to the first message that does not fit, so that no later word is missing."""
        for message in self._recent(self._most) if room.left >= USUAL_LINE_TOKENS else ():
            places = outline(message.text, RECENT_TOKENS)
            if message.seq in self._quotes and places != [(0, len(message.text))]:
                continue
            if not self._add(message, places, "recent", room):
                return

    def lines(self) -> list[Line]:
        if not self._quotes:
            return []
        days: dict[tuple[str, str], list[Line]] = {}
        for quote in sorted(self._quotes.values(), key=lambda q: (q.message.at, q.message.seq)):
            if (day := self._day(quote.message)) not in days:
                days[day] = self._heading(quote.message)
            days[day].append(quote.line)
        return [
            *self._view.heading("background_opens"),
            *(line for lines in days.values() for line in lines),
            *self._view.heading("background_closes"),
        ]

    def _add(self, message: LoggedMessage, places: Sequence[Place], why: Why, room: Room) -> bool:
        """It replaces a part of the same message. False if there is no room."""
        known = self._quotes.get(message.seq)
        if known and known.is_whole:
            return True
        quoted = excerpt(message.text, places)
        text = self._view.words.under_a_day(message, quoted, with_dates=why == "dated")
        cost = size(text) - (size(known.line.text) if known else 0)
        if (day := self._day(message)) not in self._days:
            cost += size_of(self._heading(message))
        if not self._quotes:
            cost += size_of(self._view.heading("background_opens", "background_closes"))
        if not room.take(cost):
            return False
        line = Line(text, known.line.why if known else why, (message.id,))
        self._quotes[message.seq] = _Quote(message, line, quoted == message.text.strip())
        self._days.add(day)
        return True

    def _day(self, message: LoggedMessage) -> tuple[str, str]:
        return self._view.words.date(message.at), message.conversation

    def _heading(self, first: LoggedMessage) -> list[Line]:
        text = self._view.words("day", date=self._view.words.date(first.at))
        return [Line(text, "heading", (first.id,))] if text else []

    def _recent(self, most: int) -> list[LoggedMessage]:
        view = self._view
        return view.unseen(view.log.latest(view.until, most + len(view.request.in_view)))[:most]

    def _later_words(self, plan: LoggedMessage) -> list[LoggedMessage]:
        view = self._view
        close = view.messages(
            view.knowledge.search.index.later_and_like(plan, SAME_PLAN, LAST_MESSAGES)
        )
        later = sorted(close.values(), key=lambda message: (message.at, message.seq))
        return later[-LATER_WORDS:][::-1]

    @cached_property
    def _disclosures(self) -> list[tuple[LoggedMessage, list[Disclosure]]]:
        """The weightiest first, and only one of those that say the same."""
        view, most = self._view, self._tokens // USUAL_LINE_TOKENS
        disclosures = view.knowledge.disclosures
        candidates = [
            *disclosures.best("instruction", view.until, most),
            *disclosures.best("telling", view.until, most),
            *disclosures.latest(view.until, most),
        ]
        marked = disclosures.within({one.seq for one in candidates})
        saliences = view.knowledge.search.attention.saliences(marked, view.at)

        def weight(seq: int) -> float:
            best = max(mark.score for mark in marked[seq])
            return best * (1 + SALIENCE * saliences.get(seq, 0))

        ranked = sorted(marked, key=lambda seq: (weight(seq), seq), reverse=True)[:most]
        messages = view.messages(ranked)
        distinct: dict[tuple[str | None, str], tuple[LoggedMessage, list[Disclosure]]] = {}
        for message in filter(None, map(messages.get, ranked)):
            told = excerpt(message.text, _telling(message.text, marks := marked[message.seq]))
            distinct.setdefault((message.speaker, fold(told)), (message, marks))
        return list(distinct.values())


def _telling(text: str, marks: Iterable[Disclosure]) -> list[Place]:
    if len(text) <= BRIEF_CHARACTERS:
        return [(0, len(text))]
    best, *others = sorted(marks, key=lambda mark: -mark.score)
    places, room = [best.place], PASSAGE_CHARACTERS - (best.stop - best.start)
    for mark in others:
        room -= mark.stop - mark.start
        if mark.score >= ALONGSIDE * best.score and room >= 0:
            places.append(mark.place)
    return places


def _around(text: str, phrase: str) -> list[Place]:
    """The passage that holds the phrase."""
    at = max(0, text.find(phrase))
    return [next(place for place in passages(text) if at < place[1])]
