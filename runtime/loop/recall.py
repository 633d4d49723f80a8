"""What a turn asks of memory."""

from datetime import datetime

from nca.memory_store.agent.records import OpenedTurn, Recalled
from nca.memory_store.knowledge.context.records import ContextRequest, Conversation, Inquiry, Line
from nca.memory_store.memory import Memory
from nca.memory_store.records import Query
from nca.memory_store.text.asking import only_asks
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.text.topics import label, subject_words
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.model import Model
from nca.runtime.loop.perception.intent import points_back
from nca.runtime.loop.perception.perceived import Perceived
from nca.runtime.loop.records import ClientPrompt, TurnRequest
from nca.subminds.contract import Cue, Percept

QUERY_CHARACTERS = 1000
PREVIOUS_CHARACTERS = 300
# A hit that scores under this share of the best one is shown only if there is room to spare.
SHARE_OF_BEST = 0.15


async def recall(
    memory: Memory,
    request: TurnRequest,
    opened: OpenedTurn,
    perceived: Perceived,
    cues: list[Cue],
    focus: Focus,
    model: Model,
) -> Recalled:
    """The memory part of the prompt, in the size and the style that suit the model."""
    profile, (percept, encoded) = model.profile, perceived
    history_from = max(1, opened.history_from) if profile.renews_opening else 1
    conversation = Conversation(name=opened.message.conversation, history_from=history_from)
    wanted = ContextRequest(
        at=opened.message.at,
        tokens=await model.prompts.memory_room(request.client),
        inquiry=_inquiry(opened, percept, cues, focus),
        conversation=None if request.private else conversation,
        in_view=_in_view(opened, request.client),
        style=profile.context_style,
    )
    drops_near_misses = focus.asked and not (profile.weighs_evidence or percept.times)
    return await memory.turns.context(
        wanted, encode=opened.message.seq, encoded=encoded, drop_near_misses=drops_near_misses
    )


async def recall_opening(
    memory: Memory, conversation: str, now: datetime, model: Model
) -> tuple[Line, ...]:
    """The part that does not depend on the message."""
    wanted = ContextRequest(
        at=now,
        tokens=model.profile.budget.memory,
        conversation=Conversation(name=conversation),
        style=model.profile.context_style,
    )
    return (await memory.turns.context(wanted)).block.opening


def _inquiry(opened: OpenedTurn, percept: Percept, cues: list[Cue], focus: Focus) -> Inquiry | None:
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
        share_of_best=0 if focus.deeper else SHARE_OF_BEST,
    )


def _previous(opened: OpenedTurn) -> tuple[str, str]:
    previous = next((said for said in reversed(opened.history) if said.role == "user"), None)
    if previous is None or not subject_words(text := clipped(previous.text, PREVIOUS_CHARACTERS)):
        return "", ""
    # An earlier question lends its subject, and not what it asked.
    return label([text]) if only_asks(text) else text, previous.id


def _in_view(opened: OpenedTurn, client: ClientPrompt | None) -> frozenset[str]:
    """Ids of the stored messages that the prompt has as its conversation."""
    history = opened.history
    if client and client.history is not None:
        resent = {message.content for message in client.history}
        history = tuple(said for said in history if said.text in resent)
    return frozenset(said.id for said in (opened.message, *history))
