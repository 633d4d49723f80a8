"""What memory offers one turn."""

from itertools import zip_longest
from typing import TYPE_CHECKING

from nca.memory_store.language.clauses import asserted_clauses
from nca.memory_store.language.roles import is_about_another
from nca.memory_store.language.topics import subject_words
from nca.memory_store.records import Hit, LoggedMessage, Query, Record
from nca.memory_store.repeats import earlier_answers
from nca.memory_store.turns import Turns
from nca.runtime.loop.inquiry import Inquiry
from nca.runtime.loop.records import Deliberation
from nca.runtime.loop.settings import FocusSettings
from nca.runtime.perception.intent import only_asks

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Some hits are dropped after ranking, so a few more are fetched than wanted.
SPARE_HITS = 5
# A longer message's vector blends several subjects, and says little about any one.
BRIEF_WORDS = 30
# Where no hit is close as a whole, so many of the best are judged clause by clause.
BY_CLAUSE = 3
# The best of several clauses comes close by chance more often than one message does.
CLAUSE_MARGIN = 0.05

_NOT_OF_THE_TEXT = {"speaker", "relevance", "prior", "era"}


class Recollection(Record):
    hits: tuple[Hit, ...] = ()
    # The unspoken reasoning behind recalled replies, by their id.
    reasoning: dict[str, str] = {}
    earlier_answers: tuple[LoggedMessage, ...] = ()
    # The speaker whom the question asks about, if it was somebody else who told of that.
    mistaken_for: str | None = None


def recollect(parts: "Parts", inquiry: Inquiry, settings: FocusSettings) -> Recollection:
    query = inquiry.query
    found = _found(parts, query)
    mistaken_for = _mistaken_for(found, settings.misattribution_margin)
    if inquiry.wide:
        hits = _widely(parts, inquiry, found)
    elif mistaken_for and inquiry.vetted:
        hits = []
    else:
        hits = _narrowly(parts, inquiry, found, settings)
    hits = hits[: query.limit]
    answers = [
        answer
        for message in parts.log.by_seq([inquiry.seq] if query.asked else [])
        for answer in earlier_answers(parts, message)
    ]
    answered = {answer.id for answer in answers}
    return Recollection(
        hits=tuple(h.model_copy(update={"text": h.passage}) for h in hits if h.id not in answered),
        reasoning=_reasoning_behind(parts, [hit.id for hit in hits if hit.role == "assistant"]),
        earlier_answers=tuple(answers),
        mistaken_for=mistaken_for,
    )


def _widely(parts: "Parts", inquiry: Inquiry, found: list[Hit]) -> list[Hit]:
    """Counsel on something that memory knows nothing of is given unaided."""
    if not (inquiry.personal or found or _found(parts, inquiry.in_context(alone=True))):
        return []
    wide = inquiry.in_context().model_copy(update={"wide": True, "mode": "floodlight"})
    return _found(parts, wide) or found


def _narrowly(
    parts: "Parts", inquiry: Inquiry, found: list[Hit], settings: FocusSettings
) -> list[Hit]:
    hits = _bearing(parts, found, inquiry, settings)
    if not inquiry.previous:
        return hits
    more = _bearing(parts, _found(parts, inquiry.in_context()), inquiry, settings)
    return list({hit.id: hit for pair in zip_longest(hits, more) for hit in pair if hit}.values())


def _found(parts: "Parts", query: Query) -> list[Hit]:
    found = parts.recall(query.model_copy(update={"limit": query.limit + SPARE_HITS}))
    # An earlier question resembles this one closely, and answers nothing.
    told = [hit for hit in found if not only_asks(hit.passage)]
    return [hit for hit in told if query.asked or hit.role != "tool"]


def _bearing(
    parts: "Parts", hits: list[Hit], inquiry: Inquiry, settings: FocusSettings
) -> list[Hit]:
    if inquiry.vetted:
        hits = _vetted(parts, inquiry.query.text, hits, settings.vetted_likeness)
    share = 0 if inquiry.deeper else settings.share_of_best
    least = share * max((hit.score for hit in hits), default=0.0)
    return [hit for hit in hits if hit.score >= least or _is_linked(hit)]


def _mistaken_for(hits: list[Hit], margin: float) -> str | None:
    """Asked which song Ana loves, a model names the one that Ben said he loves."""

    def match(hit: Hit) -> float:
        return sum(part for name, part in hit.why.items() if name not in _NOT_OF_THE_TEXT)

    named = [hit for hit in hits if hit.why.get("speaker")]
    others = [hit for hit in hits if hit.role == "user" and hit.why.get("personal")]
    best = max((*named, *others), key=match, default=None)
    if best and named and match(best) - max(map(match, named)) > margin:
        return named[0].speaker
    return None


def _vetted(parts: "Parts", question: str, hits: list[Hit], likeness: float) -> list[Hit]:
    """Less the near misses, which would be given as the answer."""
    of_own_words = "you" in question.lower().split()
    hits = [
        hit
        for hit in hits
        if (hit.role != "assistant" or of_own_words) and not is_about_another(question, hit.passage)
    ]
    # "What do you know about me?" has no subject to be close to.
    if not hits or (of_own_words and not subject_words(question)):
        return hits
    seqs = {message.id: message.seq for message in parts.log.by_id(hit.id for hit in hits)}
    vectors = parts.index.vectors(seqs.values())
    (asked,) = parts.index.embed([question])

    cosines = {id: vectors[seq] @ asked for id, seq in seqs.items() if seq in vectors}

    def has_a_close_clause(hit: Hit) -> bool:
        """The vector of "My wife is Ana and I live in Leeds" is close to neither subject."""
        clauses = list(asserted_clauses(hit.text)) if len(hit.text.split()) <= BRIEF_WORDS else []
        best = (parts.index.embed(clauses) @ asked).max() if len(clauses) > 1 else -1
        return bool(best >= likeness + CLAUSE_MARGIN)

    close = [rank for rank, hit in enumerate(hits) if cosines.get(hit.id, -1) >= likeness]
    close = close or [rank for rank, hit in enumerate(hits[:BY_CLAUSE]) if has_a_close_clause(hit)]

    def cannot_be_judged(hit: Hit) -> bool:
        return hit.id not in cosines or len(hit.text.split()) > BRIEF_WORDS or _is_linked(hit)

    # What outranks a close hit is no near miss, though it may be worded unlike the question.
    vouched = close[-1] + 1 if close else 0
    return [*hits[:vouched], *filter(cannot_be_judged, hits[vouched:])]


def _is_linked(hit: Hit) -> bool:
    """Reached through an entity, a cause or an episode, and so no less wanted for being unlike."""
    return bool(hit.why.keys() & {"graph", "episode"})


def _reasoning_behind(parts: "Parts", ids: list[str]) -> dict[str, str]:
    if not ids:
        return {}
    turns = Turns(parts).of_messages(message.seq for message in parts.log.by_id(ids))
    thought = {turn.reply.id: Deliberation.of(turn) for turn in turns if turn.reply}
    return {
        id: t.reasoning for id, t in thought.items() if t.reasoning and not t.written_afterwards
    }
