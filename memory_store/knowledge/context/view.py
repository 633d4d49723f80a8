"""One user's memory as a request for context sees it."""

from collections.abc import Iterable
from functools import cached_property

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.context.records import ContextRequest, Line, Why
from nca.memory_store.knowledge.context.wording import Wording, escaped
from nca.memory_store.knowledge.facts.records import Fact
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.stretches import is_written_as_fact
from nca.memory_store.records import Hit, LoggedMessage, Query
from nca.memory_store.search.question import asks_of_the_past

# Clocks and zones differ, but a message dated further ahead than this has not been said yet.
CLOCKS_DIFFER = DAY


class View:
    def __init__(self, knowledge: Knowledge, request: ContextRequest) -> None:
        self.knowledge = knowledge
        self.log = knowledge.file.log
        self.style = request.style
        self.request = request
        self.at = request.at
        self.until = request.at + CLOCKS_DIFFER
        self.words = Wording(knowledge.file.settings.zone, request.style.wording)
        self._recalled: dict[Query, tuple[int, list[Hit]]] = {}

    @cached_property
    def told(self) -> list[Fact]:
        """Every fact that has been told, ended or not, the last said first."""
        return self.knowledge.facts.said_by(self.until)

    @cached_property
    def held(self) -> list[Fact]:
        """Those that hold, or are yet to begin."""
        return [fact for fact in self.told if not self.has_ended(fact)]

    @cached_property
    def outdated(self) -> set[str]:
        """Ids of the messages that tell only of what has ended, or what the user overruled."""
        overruled = self.log.by_seq(self.knowledge.facts.overruled_sources())
        stated = {id for fact in self.told for id in fact.sources}
        stated |= {id for fact in self.told if fact.ending for id in fact.draws_on}
        return (stated | {message.id for message in overruled}) - self._current

    @cached_property
    def _current(self) -> set[str]:
        return {id for fact in self.held for id in fact.sources}

    def recall(self, query: Query) -> list[Hit]:
        """The opening and the found part ask the same, for more hits and for fewer."""
        subject = query.model_copy(update={"limit": 0})
        limit, hits = self._recalled.get(subject, (0, []))
        if limit < query.limit:
            self._recalled[subject] = query.limit, (hits := self.knowledge.recall(query))
        return hits[: query.limit]

    def has_ended(self, fact: Fact) -> bool:
        return fact.valid_to is not None and fact.valid_to <= max(self.at, fact.valid_from)

    def lies_ahead(self, fact: Fact) -> bool:
        """What happens today still does, since its hour is seldom known."""
        if fact.kind not in ("plan", "event", "fact"):
            return False
        return fact.valid_from > self.until or bool(
            fact.happens_at and fact.happens_at > self.at - DAY
        )

    def fact_line(self, fact: Fact, why: Why) -> Line:
        words, text = self.words, escaped(fact.text)
        if fact.valid_to and self.has_ended(fact):
            ending = escaped(fact.ending or "")
            line = words("ended_fact", date=words.date(fact.valid_to), text=text, ending=ending)
        elif fact.happens_at or why in ("upcoming", "promise", "changed_fact"):
            moment = fact.happens_at or (fact.said_at if why == "promise" else fact.valid_from)
            line = words("dated_line", date=words.date(moment), text=text)
        else:
            line = words("line", text=text)
        return Line(line, why, (*fact.sources, *fact.draws_on), fact.id)

    def newer_line(self, ended: Fact, why: Why) -> Line | None:
        """What holds in its place, for a reader that would give the old version as the answer."""
        inquiry = self.request.inquiry
        if self.style.reads_dates or (inquiry and asks_of_the_past(inquiry.query.text)):
            return None
        newest = self.knowledge.facts.history(ended)[-1]
        if newest not in self.held:
            return None
        text = self.words("newer_fact", text=escaped(newest.text))
        return self.fact_line(newest, why)._replace(text=text)

    def heading(self, *names: str) -> list[Line]:
        """Less those that the model's wording leaves out."""
        return [Line(text, "heading") for text in map(self.words, names) if text]

    def messages(self, seqs: Iterable[int]) -> dict[int, LoggedMessage]:
        return {message.seq: message for message in self.unseen(self.log.by_seq(seqs))}

    def unseen(self, messages: Iterable[LoggedMessage]) -> list[LoggedMessage]:
        """Those that may be shown, and that the prompt does not have elsewhere."""
        roles = ("user", "assistant") if self.style.own_replies else ("user",)
        if (ntas := self.knowledge.file.settings.ntas).strict:
            said = {message.seq: message for message in messages}
            saliences = self.knowledge.search.attention.saliences(said, self.at)
            messages = [m for seq, m in said.items() if saliences.get(seq, 0) >= ntas.dormant_below]
        return [
            message
            for message in messages
            if message.role in roles
            and message.at <= self.until
            and message.id not in self.request.in_view
            # Such a line has no date of its own to show that it is out of date.
            and not (is_written_as_fact(message) and message.id not in self._current)
        ]
