"""What memory offers one turn."""

from typing import TYPE_CHECKING

from nca.memory_store.language.sentences import is_question, sentences
from nca.memory_store.records import Hit, LoggedMessage, Query, Record
from nca.memory_store.repeats import earlier_answers
from nca.memory_store.turns import Turns

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Bare questions are dropped after ranking, so a few more are fetched than wanted.
SPARE_HITS = 5


class Recollection(Record):
    hits: tuple[Hit, ...] = ()
    # The unspoken reasoning behind recalled replies, by their id.
    reasoning: dict[str, str] = {}
    earlier_answers: tuple[LoggedMessage, ...] = ()


def recollect(parts: "Parts", query: Query, seq: int) -> Recollection:
    """`seq` is the turn's own message."""
    found = parts.recall(query.model_copy(update={"limit": query.limit + SPARE_HITS}))
    hits = [
        hit.model_copy(update={"text": hit.passage}) for hit in found if not _only_asks(hit.passage)
    ][: query.limit]
    answers = [
        answer
        for message in parts.log.by_seq([seq] if query.asked else [])
        for answer in earlier_answers(parts, message)
    ]
    answered = {answer.id for answer in answers}
    return Recollection(
        hits=tuple(hit for hit in hits if hit.id not in answered),
        reasoning=_reasoning_behind(parts, [hit.id for hit in hits if hit.role == "assistant"]),
        earlier_answers=tuple(answers),
    )


def _only_asks(text: str) -> bool:
    """An earlier question resembles this one closely, and answers nothing."""
    places = sentences(text)
    return len(text.split()) < 16 and all(is_question(text[a:b]) for a, b in places)


def _reasoning_behind(parts: "Parts", ids: list[str]) -> dict[str, str]:
    if not ids:
        return {}
    turns = Turns(parts).of_messages(message.seq for message in parts.log.by_id(ids))
    return {
        turn.reply.id: turn.deliberation["reasoning"]
        for turn in turns
        if turn.reply and turn.deliberation and turn.deliberation.get("reasoning")
    }
