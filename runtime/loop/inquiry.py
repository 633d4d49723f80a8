"""What a turn asks of memory."""

from nca.memory_store.language.excerpts import clipped
from nca.memory_store.language.topics import label, subject_words
from nca.memory_store.records import Query, Record
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.ledger import Opened
from nca.runtime.perception.intent import only_asks, points_back
from nca.subminds.contract import Cue, Percept

QUERY_CHARACTERS = 1000
PREVIOUS_CHARACTERS = 300


class Inquiry(Record):
    # The turn's own message.
    seq: int
    query: Query
    # What the user's previous message was about, where that may be this one's subject too.
    previous: str = ""
    previous_id: str = ""
    # Whether to rank what lies under the relevance floor too.
    wide: bool = False
    deeper: bool = False
    # Whether it is surely about the user's life.
    personal: bool = False
    # For a model that believes all it is shown.
    vetted: bool = False

    def in_context(self, *, alone: bool = False) -> Query:
        """The query with the previous message, or for that message `alone`."""
        query = self.query
        if not self.previous:
            return query
        wordings = (
            {"text": self.previous, "also": ()} if alone else {"also": (*query.also, self.previous)}
        )
        return query.model_copy(update={**wordings, "exclude": query.exclude | {self.previous_id}})


def inquiry_for(
    opened: Opened, percept: Percept, cues: list[Cue], focus: Focus, *, credulous: bool
) -> Inquiry:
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
        deeper=focus.deeper,
        personal=percept.personal or focus.mode == "spotlight",
        vetted=credulous and focus.asked and not percept.times,
    )


def _previous(opened: Opened) -> tuple[str, str]:
    previous = next((said for said in reversed(opened.history) if said.role == "user"), None)
    if previous is None or not subject_words(text := clipped(previous.text, PREVIOUS_CHARACTERS)):
        return "", ""
    # An earlier question lends its subject, and not what it asked.
    return label([text]) if only_asks(text) else text, previous.id
