"""What each arm will ask of the model, from the sizes of things alone."""

from collections.abc import Sequence

from nca.eval.arms import stuffing
from nca.eval.arms.records import Source, arm_named, label
from nca.eval.datasets import History
from nca.eval.jobs.estimate import Cost
from nca.eval.jobs.lab import Lab
from nca.memory_store.knowledge.calls import INSTRUCTION_TOKENS
from nca.memory_store.knowledge.reading.extraction import MOST_MESSAGES
from nca.memory_store.knowledge.sleep.run import REFLECTION_CALLS

NOTES = ("notes", "short notes")
# Typical sizes in tokens.
INSTRUCTIONS = 130
EMBEDDED_ANSWER = 60
SERVED_ANSWER = 250
READ_AT_ONCE = 6000
READING_ANSWER = 3000
BACKGROUND_CALL = Cost(calls=1, read=200, written=30, shared=120)


def arm_costs(
    lab: Lab, histories: Sequence[History], arms: Sequence[str]
) -> list[tuple[str, Lab, Cost]]:
    sources = dict.fromkeys(arm_named(arm).source for arm in arms)
    preparing = [_preparing(lab, history, source) for history in histories for source in sources]
    stages = {"preparing": Cost.of(preparing)} | {
        label(arm): Cost.of(
            [_answering(lab, history, arm_named(arm).source) for history in histories]
        )
        for arm in arms
    }
    return [(name, lab, cost) for name, cost in stages.items()]


def answer_tokens(lab: Lab) -> int:
    return EMBEDDED_ANSWER if lab.card.embedded else SERVED_ANSWER


def _preparing(lab: Lab, history: History, source: Source) -> Cost:
    if source in NOTES:
        conversations = len({message.conversation for message in history.messages})
        calls = max(conversations, -(-history.tokens // stuffing.room(lab)))
        return Cost(calls, history.tokens + calls * INSTRUCTIONS, _standing(lab, history, source))
    if source != "memory" or not lab.settings.background.enabled:
        return Cost.of([])
    needed = max(-(-len(history.messages) // MOST_MESSAGES), -(-history.tokens // READ_AT_ONCE))
    reading = Cost(1, INSTRUCTION_TOKENS + history.tokens // needed, READING_ANSWER)
    each = BACKGROUND_CALL if lab.card.embedded else reading
    return Cost.of([each] * min(lab.upkeep_calls, needed + REFLECTION_CALLS))


def _answering(lab: Lab, history: History, source: Source) -> Cost:
    count, standing = len(history.questions), _standing(lab, history, source)
    rooms = [stuffing.retrieval_room(lab, question) for question in history.questions]
    retrieved = 0 if standing else sum(min(history.tokens, room) for room in rooms)
    read = count * (INSTRUCTIONS + standing) + retrieved
    answers = Cost(count, read, count * answer_tokens(lab), shared=(count - 1) * standing)
    if source not in ("memory", "unslept memory"):
        return answers
    lead_ins = sum(len(question.lead_in) for question in history.questions)
    perceived = count + lead_ins if lab.settings.perception.deadline_seconds else 0
    return Cost.of([answers, *[BACKGROUND_CALL] * (lead_ins + perceived)])


def _standing(lab: Lab, history: History, source: Source) -> int:
    """The part of the prompt that is the same for all of a history's questions."""
    is_shared = source in (*NOTES, "transcript")
    return min(history.tokens, stuffing.room_for(lab, source)) if is_shared else 0
