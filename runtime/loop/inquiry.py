"""What a turn asks of memory."""

from nca.memory_store.knowledge.context.records import Inquiry
from nca.memory_store.records import Query
from nca.memory_store.text.asking import only_asks
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.text.topics import label, subject_words
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.ledger import Opened
from nca.runtime.loop.perception.intent import points_back
from nca.runtime.settings import FocusSettings
from nca.subminds.contract import Cue, Percept

QUERY_CHARACTERS = 1000
PREVIOUS_CHARACTERS = 300


def inquiry_for(
    opened: Opened, percept: Percept, cues: list[Cue], focus: Focus, settings: FocusSettings
) -> Inquiry | None:
    if not focus.limit:
        return None
    message, question = opened.message, percept.driving_question
    text = clipped(message.text, QUERY_CHARACTERS)
    # Evidence is set beside its question even if the history has it. Nothing else is repeated.
    in_view = () if focus.asked else opened.history
    query = Query(
        text=question or text,
        also=(text,) if question and question != text.strip() else (),
        at=message.at,
        limit=focus.limit,
        mode=focus.mode,
        asked=focus.asked,
        since=focus.since,
        seeds=tuple(seed for cue in cues for seed in cue.seeds),
        exclude=frozenset(seen.id for seen in (message, *in_view)),
    )
    follows_up = focus.asked and (focus.wide or points_back(query.text))
    previous, previous_id = _previous(opened) if follows_up else ("", "")
    return Inquiry(
        seq=message.seq,
        query=query,
        previous=previous,
        previous_id=previous_id,
        wide=focus.wide,
        personal=percept.personal or focus.mode == "spotlight",
        share_of_best=0 if focus.deeper else settings.share_of_best,
    )


def _previous(opened: Opened) -> tuple[str, str]:
    previous = next((said for said in reversed(opened.history) if said.role == "user"), None)
    if previous is None or not subject_words(text := clipped(previous.text, PREVIOUS_CHARACTERS)):
        return "", ""
    # An earlier question lends its subject, and not what it asked.
    return label([text]) if only_asks(text) else text, previous.id
