"""Builds the memory part of a prompt, within a budget of tokens."""

from datetime import datetime

from nca.memory_store.knowledge.context import standing
from nca.memory_store.knowledge.context.block import ContextBlock, Quoted
from nca.memory_store.knowledge.context.fitting import Room, size_of
from nca.memory_store.knowledge.context.found import Found, Vet
from nca.memory_store.knowledge.context.opening import TRUSTED, Opening, news_since, write_opening
from nca.memory_store.knowledge.context.opening_cache import OpeningCache
from nca.memory_store.knowledge.context.records import Block, ContextRequest, Inquiry, Line, joined
from nca.memory_store.knowledge.context.view import View
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.metadata import Where
from nca.memory_store.records import Query

# Under this budget, what search leaves unused goes to facts that the opening had no room for.
ROOM_TO_SPARE = 4000


class ContextBuilder:
    """It calls no chat model, reinforces nothing, and writes only a conversation's opening."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._openings = OpeningCache(knowledge.file.db)

    def build(self, request: ContextRequest, vet: Vet | None = None) -> Block:
        """For a turn, which needs to know why each line is there."""
        return self._build(View(self._knowledge, request), vet)

    def for_message(self, message: str, tokens: int, at: datetime, where: Where) -> ContextBlock:
        """For a caller with a model of its own."""
        inquiry = Inquiry(query=Query(text=message, at=at))
        request = ContextRequest(at=at, tokens=tokens, inquiry=inquiry)
        view = View(self._knowledge.within(where), request)
        lines = self._build(view, None).lines
        whys = {line.sources[0]: line.why for line in lines if line.is_quote}
        quoted = sorted(view.log.by_id(whys), key=lambda said: (said.at, said.seq))
        stated = {line.fact for line in lines}
        return ContextBlock(
            text=joined(lines),
            tokens=size_of(lines),
            memories=tuple(Quoted.of(said, whys[said.id]) for said in quoted),
            facts=tuple(fact for fact in view.knowledge.facts.history() if fact.id in stated),
        )

    def _build(self, view: View, vet: Vet | None) -> Block:
        request = view.request
        view.knowledge.intake.mark_disclosures()
        opening, news = self._opening(view)
        found = Found(view, [*opening.lines, *news], Room(request.tokens - opening.tokens))
        found.add_notes(news)
        if request.inquiry:
            found.add_search(request.inquiry, vet)
        if request.tokens < ROOM_TO_SPARE and view.style.extra_facts:
            sound = (fact for fact in standing.portrait(view) if fact.producer in TRUSTED)
            found.add_facts(view.fact_line(fact, "portrait") for fact in sound)
        lines = tuple(opening.lines)
        return Block(lines, tuple(found.lines()), tuple(found.hits), found.asked_before)

    def _opening(self, view: View) -> tuple[Opening, list[Line]]:
        """What the conversation began with, and what has come up since."""
        slot = self._openings.slot(view)
        if (kept := slot.get()) and (news := news_since(view, kept)) is not None:
            return kept, news
        slot.put(opening := write_opening(view))
        return opening, []
