"""Builds the memory part of a prompt, within a budget of tokens."""

from typing import TYPE_CHECKING

from nca.memory_store.knowledge.context import standing
from nca.memory_store.knowledge.context.background import Background
from nca.memory_store.knowledge.context.fitting import Room, size_of
from nca.memory_store.knowledge.context.found import REPEATED_TOKENS, Found, Vet
from nca.memory_store.knowledge.context.openings import Opening, keep_opening, kept_opening
from nca.memory_store.knowledge.context.records import Block, ContextRequest, Conversation, Line
from nca.memory_store.knowledge.context.view import View

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# About 25 passages, which is where more of them stop adding evidence.
ENOUGH_EVIDENCE = 1300
# The share of the found part that news may take before the opening is written anew.
NEWS = 0.4
MOST_NEWS = 20


def found_tokens(budget: int) -> int:
    """What is kept back for the found part: a sixth of a large budget, and half of a tiny one."""
    return max(budget // 6, min(budget // 3, ENOUGH_EVIDENCE), min(budget // 2, REPEATED_TOKENS))


def build_context(parts: "Parts", request: ContextRequest, vet: Vet | None = None) -> Block:
    """It calls no chat model, reinforces nothing, and writes only a conversation's opening."""
    view = View(parts, request)
    parts.disclosures.catch_up()
    opening, news = _opening(view)
    found = Found(view, [*opening, *news], Room(request.tokens - size_of(opening)))
    found.add_notes(news)
    if request.inquiry:
        found.add_search(request.inquiry, vet)
    return Block(tuple(opening), tuple(found.lines()), tuple(found.hits), found.asked_before)


def _opening(view: View) -> tuple[list[Line], list[Line]]:
    """The lines that the conversation began with, and what has come up since."""
    conversation, epoch = view.request.conversation, view.parts.db.version().epoch
    if conversation and (kept := kept_opening(view, conversation)):
        room = min(found_tokens(view.request.tokens), view.request.tokens - size_of(kept.lines))
        news = _news(view, conversation, kept)
        if news is not None and size_of(news) <= NEWS * room:
            return kept.lines, news
    through = view.parts.log.newest_seq()
    pins = view.parts.log.pinned_seqs(standing.MOST_PINS)
    lines = _composed(view)
    if conversation:
        keep_opening(view, conversation, Opening(lines, through, pins), epoch)
    return lines, []


def _composed(view: View) -> list[Line]:
    budget = view.request.tokens
    tokens = budget - found_tokens(budget)
    room, top, background = Room(tokens), standing.Standing(view, tokens), Background(view, tokens)
    top.add(standing.essentials(view), room)
    # With nothing left to find, the found part needs room only to point at the best evidence.
    spare = Room(room.left + max(0, found_tokens(budget) - REPEATED_TOKENS))
    if background.add_everything(spare, "user"):
        room.left = min(room.left, spare.left - (budget - tokens - REPEATED_TOKENS))
        background.add_last_conversation(room)
        top.add(standing.portrait(view), room)
        background.add_everything(room, "assistant")
    else:
        background.add_last_conversation(room)
        background.add_dated(room)
        top.add(standing.portrait(view), room)
        background.add_disclosures(
            room, {id for line in top.lines() if line.is_quote for id in line.sources}
        )
    background.add_recent(room)
    return [*top.lines(), *background.lines()]


def _news(view: View, conversation: Conversation, opening: Opening) -> list[Line] | None:
    """What the user has said elsewhere or pinned since. None if the opening is out of date."""
    said = view.parts.log.told_since(opening.through, conversation.name, MOST_NEWS + 1)
    if len(said) > MOST_NEWS:
        return None
    told = [Line(view.words.memory(m, m.text), "new", (m.id,)) for m in view.unseen(said)]
    return [*standing.pins(view, opening.pins), *told]
