"""The found part: dated passages that bear on one message, with what was said around them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import structlog

from nca.memory_store.errors import StorageError
from nca.memory_store.knowledge.context.earlier_answers import earlier_answers
from nca.memory_store.knowledge.context.fitting import Room, excerpt, outline, size, size_of
from nca.memory_store.knowledge.context.records import Inquiry, Line, Why, joined
from nca.memory_store.knowledge.context.view import View
from nca.memory_store.knowledge.context.wording import escaped
from nca.memory_store.knowledge.episodes import told_after
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.records import Hit, LoggedMessage, Query
from nca.memory_store.search.question import asks_of_replies, asks_when
from nca.memory_store.text.sentences import Place, is_question, sentences

# About 25 passages, which is where more of them stop adding evidence.
ENOUGH_EVIDENCE = 1300
# A question gets so many hits ranked, since the opening already shows some of the best.
MOST_HITS = 50
# Some hits are dropped after ranking, so a few more are fetched than wanted.
SPARE_HITS = 5
# The best evidence is set beside its question even if the opening has it, up to this many tokens.
REPEATED_TOKENS = 220
# So many of the best hits bring the other half of their exchange.
WITH_NEIGHBOURS = 2
NEIGHBOUR_TOKENS = 60
# The share of the room for the reply that a question asks about.
WANTED_REPLY = 0.45
# And for what was told straight after the best hit.
STORY = 0.4
MOST_EARLIER_ANSWERS = 3
# The share of the room for facts that have changed, and again for those that are near in meaning.
FACTS = 0.3
MOST_FACTS = 30
FEW_FACTS = 3
SHORTEST_LINE_TOKENS = 12
MOST_VERSIONS = 4
EARLIER_ANSWER_TOKENS = 75
REASONING_TOKENS = 60
# A longer question tells things too.
BARE_QUESTION_WORDS = 14

logger = structlog.get_logger()

# From a query's text and its hits, to those that a model may be shown.
Vet = Callable[[str, list[Hit]], list[Hit]]


def found_tokens(budget: int) -> int:
    """What is kept back for the found part: a sixth of a large budget, and half of a tiny one."""
    return max(budget // 6, min(budget // 3, ENOUGH_EVIDENCE), min(budget // 2, REPEATED_TOKENS))


class _Quote(NamedTuple):
    message: LoggedMessage
    places: list[Place]
    line: Line


class Found:
    def __init__(self, view: View, opening: Sequence[Line], room: Room) -> None:
        self.hits: list[Hit] = []
        self.asked_before = 0
        self._view = view
        self._opening = joined(opening)
        self._in_opening = {line.sources[0] for line in opening if line.is_quote}
        self._facts = {line.fact for line in opening if line.fact}
        self._room = room
        self._room.left -= size_of(view.heading("found_opens", "found_closes"))
        self._repeats = Room(REPEATED_TOKENS)
        self._quotes: dict[str, _Quote] = {}
        self._notes: list[Line] = []
        inquiry = view.request.inquiry
        self._with_dates = bool(inquiry and asks_when(inquiry.query.text))

    def add_notes(self, lines: Iterable[Line]) -> None:
        self._notes += [line for line in lines if self._room.take(size(line.text))]

    def add_facts(self, lines: Iterable[Line], tokens: int | None = None) -> None:
        """Less those that the prompt already has."""
        own = Room(self._room.left if tokens is None else tokens)
        for line in lines:
            if min(own.left, self._room.left) < SHORTEST_LINE_TOKENS:
                return
            cost = size(line.text)
            if line.fact not in self._facts and cost <= own.left and self._room.take(cost):
                own.take(cost)
                self._facts.add(line.fact or "")
                self._notes.append(line)

    def add_search(self, inquiry: Inquiry, vet: Vet | None) -> None:
        view, query = self._view, inquiry.query
        is_generous = takes_extra_hits(view, query)
        ranked = search(view, inquiry, max(query.limit, MOST_HITS * is_generous), vet)
        answered = self._add_earlier_answers(inquiry)
        ranked = [hit for hit in ranked if hit.id not in answered]
        least = inquiry.share_of_best * max((hit.score for hit in ranked), default=0.0)
        best = [hit for hit in ranked if inquiry.wide or hit.score >= least or is_linked(hit)]
        best = best[: query.limit]
        messages = {m.id: m for m in view.log.by_id(hit.id for hit in ranked)}
        for_facts = int(FACTS * self._room.left)
        related = self._related(query, is_generous)
        self.add_facts(self._changes(query, related, best), for_facts)
        for place, hit in enumerate(hit for hit in best if hit.id in messages):
            if self._add_hit(hit, messages[hit.id], may_repeat=True):
                self.hits.append(hit.model_copy(update={"text": hit.passage}))
                if is_generous and place < WITH_NEIGHBOURS:
                    self._add_neighbour(messages[hit.id], asks_of_replies(query.text))
                if is_generous and not place and hit.role == "user":
                    self._add_rest_of_story(messages[hit.id])
        self._add_what_holds_now()
        held = (fact for fact in related if not view.has_ended(fact))
        self.add_facts((view.fact_line(fact, "related_fact") for fact in held), for_facts)
        for hit in ranked if is_generous else ():
            if self._room.left < SHORTEST_LINE_TOKENS:
                break
            if hit.id in messages and hit.id not in self._quotes and hit.role == "user":
                self._add_hit(hit, messages[hit.id], may_repeat=False)

    def lines(self) -> list[Line]:
        quotes = sorted(self._quotes.values(), key=lambda q: (q.message.at, q.message.seq))
        if not (lines := [*(quote.line for quote in quotes), *self._notes]):
            return []
        return [*self._view.heading("found_opens"), *lines, *self._view.heading("found_closes")]

    def _related(self, query: Query, is_generous: bool) -> list[Fact]:
        view = self._view
        if not view.style.extra_facts or (query.mode == "spotlight" and not query.asked):
            return []
        try:
            return view.knowledge.facts.related(
                query.text, view.until, MOST_FACTS if is_generous else FEW_FACTS
            )
        except StorageError:
            raise
        except Exception as error:  # an encoder may be the caller's own, and fail in any way
            logger.warning("facts_not_searched", error=type(error).__name__)
            return []

    def _changes(self, query: Query, related: list[Fact], hits: list[Hit]) -> Iterator[Line]:
        """Old and new, for the nearest facts and for any hit that is no longer so."""
        view, ids = self._view, {hit.id for hit in hits}
        if not view.style.extra_facts:
            return
        outdated = [f for f in view.told if not ids.isdisjoint(f.sources) and view.has_ended(f)]
        for fact in (*outdated[:FEW_FACTS], *(related[:FEW_FACTS] if query.asked else ())):
            versions = [
                one for one in view.knowledge.facts.history(fact) if one.said_at <= view.until
            ]
            if any(map(view.has_ended, versions)):
                yield from (
                    view.fact_line(one, "changed_fact") for one in versions[-MOST_VERSIONS:]
                )

    def _add_what_holds_now(self) -> None:
        """Where an old and a new version are both quoted."""
        view, quoted = self._view, self._quotes.keys()
        for fact in () if view.style.reads_dates else view.told:
            if view.has_ended(fact) and not quoted.isdisjoint(fact.sources):
                line = view.newer_line(fact, "changed_fact")
                noted = (note.fact for note in self._notes)
                if line and line.fact not in noted and not quoted.isdisjoint(line.sources):
                    self.add_notes([line])

    def _add_hit(self, hit: Hit, message: LoggedMessage, *, may_repeat: bool) -> bool:
        """Whether the prompt now shows it, here or in the opening."""
        start = max(0, message.text.find(hit.passage))
        places = [(start, start + len(hit.passage))]
        if not self._is_shown(message, places):
            return self._add(message, places, "match")
        if may_repeat and self._repeats.take(size(self._view.words.memory(message, hit.passage))):
            self._add(message, places, "match")
        return True

    def _add_neighbour(self, message: LoggedMessage, wants_reply: bool) -> None:
        """The reply to a request, or the question that a few words answer."""
        log = self._view.log
        around = [message] if message.role == "assistant" else []
        if wants_reply and not around:
            around = [reply for reply in log.after(message, 1) if reply.role == "assistant"]
        most = int(WANTED_REPLY * self._room.left) if wants_reply else NEIGHBOUR_TOKENS
        wanted = [(one, outline(one.text, most)) for one in around]
        for before in log.before(message, 1) if message.role == "user" else ():
            last = sentences(before.text)[-1]
            if before.role == "assistant" and is_question(before.text[slice(*last)]):
                wanted.append((before, [last]))
        for one, places in wanted:
            if one.id not in self._view.request.in_view and not self._is_shown(one, places):
                self._add(one, places, "neighbour")

    def _add_rest_of_story(self, message: LoggedMessage) -> None:
        view, room = self._view, Room(STORY * self._room.left)
        if not view.knowledge.file.settings.search.weights.episode:
            return
        for one in told_after(view.knowledge.file, message, view.until):
            places = [(0, len(one.text))]
            if one.id in view.request.in_view or self._is_shown(one, places):
                continue
            if not room.take(size(view.words.memory(one, one.text))):
                return
            self._add(one, places, "neighbour")

    def _add_earlier_answers(self, inquiry: Inquiry) -> set[str]:
        view, words = self._view, self._view.words
        asked = view.log.by_seq([inquiry.seq] if inquiry.query.asked else [])
        answers = [
            answer
            for message in asked
            for answer in earlier_answers(view.knowledge.search, message)
        ]
        self.asked_before = len(answers)
        for answer in answers[-MOST_EARLIER_ANSWERS:]:
            text = escaped(excerpt(answer.text, outline(answer.text, EARLIER_ANSWER_TOKENS)))
            line = words("earlier_answer", date=words.date(answer.at), text=text)
            self.add_notes([Line(line, "earlier_answer", (answer.id,))])
        return {answer.id for answer in answers}

    def _is_shown(self, message: LoggedMessage, places: Sequence[Place]) -> bool:
        return message.id in self._in_opening and all(
            escaped(message.text[start:end]) in self._opening for start, end in places
        )

    def _add(self, message: LoggedMessage, places: list[Place], why: Why) -> bool:
        if known := self._quotes.get(message.id):
            places, why = [*known.places, *places], known.line.why
        quoted = excerpt(message.text, places)
        text = self._view.words.memory(message, quoted, with_dates=self._with_dates)
        reasoning = self._reasoning_behind(message) if why == "match" else ""
        line = Line(f"{text} {reasoning}".strip(), why, (message.id,), untraced=bool(reasoning))
        if not self._room.take(size(line.text) - (size(known.line.text) if known else 0)):
            return False
        self._quotes[message.id] = _Quote(message, places, line)
        return True

    def _reasoning_behind(self, message: LoggedMessage) -> str:
        if message.role != "assistant":
            return ""
        text = self._view.knowledge.file.turns.reasoning_behind(message.seq)
        brief = text and excerpt(text, outline(text, REASONING_TOKENS))
        return brief and self._view.words("own_reasoning", text=escaped(brief))


def takes_extra_hits(view: View, query: Query) -> bool:
    return query.asked and query.mode == "floodlight" and view.style.extra_hits


def is_linked(hit: Hit) -> bool:
    """Reached through an entity, a cause or an episode, and so no less wanted for being unlike."""
    return bool(hit.why.keys() & {"graph", "episode"})


def search(view: View, inquiry: Inquiry, limit: int, vet: Vet | None = None) -> list[Hit]:
    def ranked(query: Query, **changes: object) -> list[Hit]:
        changes |= {"limit": limit + SPARE_HITS, "as_of": query.as_of or view.until}
        hits = view.recall(query.model_copy(update=changes))
        # An earlier question resembles this one closely, and answers nothing.
        told = [hit for hit in hits if wants_replies or not _only_asks(hit.passage)]
        return [hit for hit in told if query.asked or hit.role != "tool"]

    query = inquiry.query
    wants_replies = asks_of_replies(query.text) and view.style.own_replies
    found = ranked(query)
    if inquiry.wide:
        # Counsel on something that memory knows nothing of is given unaided.
        if not (inquiry.personal or found or ranked(inquiry.in_context(alone=True))):
            return []
        return ranked(inquiry.in_context(), wide=True, mode="floodlight") or found
    lists = [found, ranked(inquiry.in_context())] if inquiry.previous else [found]
    if vet:
        lists = [vet(query.text, hits) for hits in lists]
    return list({hit.id: hit for row in zip_longest(*lists) for hit in row if hit}.values())


def _only_asks(text: str) -> bool:
    return len(text.split()) <= BARE_QUESTION_WORDS and all(
        is_question(text[start:end]) for start, end in sentences(text)
    )
