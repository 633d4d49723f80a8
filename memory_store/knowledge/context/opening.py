"""The opening of a context block: how its room is shared out, and what has come up since."""

from typing import NamedTuple, Self

from nca.memory_store.knowledge.context import standing
from nca.memory_store.knowledge.context.background import Background
from nca.memory_store.knowledge.context.fitting import Room, size, size_of
from nca.memory_store.knowledge.context.found import REPEATED_TOKENS, found_tokens
from nca.memory_store.knowledge.context.records import Line
from nca.memory_store.knowledge.context.standing import Section, Standing
from nca.memory_store.knowledge.context.view import View
from nca.memory_store.knowledge.context.wording import escaped

# The share of the found part that news may take before the opening is written anew.
NEWS = 0.4
MOST_NEWS = 20
# A smaller opening is spent on facts before gists, the story and themes.
ROOM_FOR_SUMMARIES = 2000
# Shares of the opening: the least that facts can count on, and the most for provisional ones.
PORTRAIT = 0.65
PROVISIONAL = 0.12
FEWEST_PROVISIONAL_TOKENS = 120
HEADING_TOKENS = 30
# A sentence with this score is shown although the model that read it made no fact of it.
TELLING_ANYWAY = 0.6
TRUSTED = ("reading", "import", "user")


class Opening(NamedTuple):
    """The standing and background parts."""

    lines: list[Line]
    # The `seq` of the newest message that it could draw on.
    through: int
    # The `seq` of each message that was pinned then, shown or not.
    pins: list[int]
    tokens: int

    @classmethod
    def of(cls, lines: list[Line], through: int, pins: list[int]) -> Self:
        return cls(lines, through, pins, size_of(lines))


def write_opening(view: View) -> Opening:
    through, pins = view.log.newest_seq(), view.log.pinned_seqs(standing.MOST_PINS)
    return Opening.of(_lines(view), through, pins)


def news_since(view: View, opening: Opening) -> list[Line] | None:
    """What has ended, been pinned or been said elsewhere. None if it takes a new opening."""
    conversation, budget = view.request.conversation, view.request.tokens
    said = view.log.user_messages_since(
        opening.through, conversation.name if conversation else "", MOST_NEWS + 1
    )
    ids = {line.fact for line in opening.lines if line.fact}
    facts = {fact.id: fact for fact in view.told if fact.id in ids} if ids else {}
    shown = [(line, facts.get(line.fact)) for line in opening.lines if line.fact]
    is_overruled = any(not fact or escaped(fact.text) not in line.text for line, fact in shown)
    if is_overruled or len(said) > MOST_NEWS:
        return None
    ended = (fact for _, fact in shown if fact and view.has_ended(fact))
    news = [
        *(view.newer_line(fact, "new") or view.fact_line(fact, "new") for fact in ended),
        *standing.pins(view, opening.pins),
        *(Line(view.words.memory(one, one.text), "new", (one.id,)) for one in view.unseen(said)),
    ]
    room = min(found_tokens(budget), budget - opening.tokens)
    return news if size_of(news) <= NEWS * room else None


def _lines(view: View) -> list[Line]:
    budget = view.request.tokens
    tokens = budget - found_tokens(budget)
    room, top, background = Room(tokens), Standing(view, tokens), Background(view, tokens)
    top.add(standing.essentials(view), room)
    # With nothing left to find, the found part needs room only to point at the best evidence.
    lent = max(0, found_tokens(budget) - REPEATED_TOKENS)
    stretched = Room(room.left + lent)
    if background.add_everything(stretched, "user"):
        # A model's themes say what no message does, which old replies seldom do.
        top.add(standing.themes(view, by_rules_too=False), stretched)
        if not background.add_everything(stretched, "assistant"):
            background.add_last_conversation(stretched)
        room.left = stretched.left - lent
        top.add([Section("portrait", 1, _portrait(view, tokens)), *standing.summaries(view)], room)
    else:
        _choose(view, top, background, room, tokens)
    background.add_recent(room)
    return [*top.lines(), *background.lines()]


def _choose(view: View, top: Standing, background: Background, room: Room, tokens: int) -> None:
    """Where not everything fits, facts and the user's own words share the room."""
    background.add_last_conversation(room)
    background.add_dated(room)
    if tokens >= ROOM_FOR_SUMMARIES:
        top.add(standing.summaries(view, by_rules_too=False), room)
        background.add_subject(room)
    portrait = _portrait(view, tokens)
    set_aside = (
        min(size_of(portrait) + HEADING_TOKENS, int(PORTRAIT * room.left)) if portrait else 0
    )
    read = {id for fact in view.held if fact.producer in TRUSTED for id in fact.sources}
    with room.part(room.left - set_aside) as rest:
        background.add_disclosures(rest, read | _spoken_for(view, top), least_read=TELLING_ANYWAY)
    top.add([Section("portrait", 1, portrait)], room)
    background.add_disclosures(room, _spoken_for(view, top))
    top.add(standing.summaries(view), room)


def _portrait(view: View, tokens: int) -> list[Line]:
    """Provisional facts get little room, since the messages behind them say it better."""
    provisional = Room(max(PROVISIONAL * tokens, FEWEST_PROVISIONAL_TOKENS))
    room, lines = Room(tokens), []
    for fact in standing.portrait(view):
        line = view.fact_line(fact, "portrait")
        if fact.producer in TRUSTED or provisional.take(size(line.text)):
            lines.append(line)
            if not room.take(size(line.text)):
                break
    return lines


def _spoken_for(view: View, top: Standing) -> set[str]:
    """Ids of the messages that the standing part quotes, or gives a sound fact of."""
    lines = top.lines()
    shown = {line.fact for line in lines}
    sound = (fact for fact in view.held if fact.id in shown and fact.producer in TRUSTED)
    quoted = {id for line in lines if line.is_quote for id in line.sources}
    return quoted.union(*(fact.sources for fact in sound))
