"""A cognition block for a turn that spoke without one, written only when somebody asks."""

from pydantic import Field

from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.memory import Memory
from nca.memory_store.records import Record
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.sentences import sentences
from nca.runtime.loop.records import Deliberation

FIELD_CHARACTERS = 160


class LateCognition(Record):
    thoughts: str = Field(max_length=FIELD_CHARACTERS)
    reasoning: str = Field(max_length=FIELD_CHARACTERS)
    self_criticism: str = Field(max_length=FIELD_CHARACTERS)
    emotional_assessment: str = Field(max_length=FIELD_CHARACTERS)


async def write_late_cognition(id: str, conversation: str | None, memory: Memory, ask: Ask) -> None:
    turn, epoch, _ = await memory.turns.get(id, conversation, with_prompt=False)
    if turn.message and turn.reply and not turn.deliberation:
        said = {"message": quoted(turn.message.text, 400), "reply": quoted(turn.reply.text, 400)}
        answer = await ask("deliberation", LateCognition, **said)
        whole = {name: _without_fragment(text) for name, text in answer}
        late = Deliberation(**whole, written_afterwards=True)
        await memory.turns.add_deliberation(turn.key, epoch, late.model_dump_json())


def _without_fragment(text: str) -> str:
    """The length limit cuts a model off wherever it has got to."""
    if len(text) < FIELD_CHARACTERS:
        return text
    last_start = sentences(text)[-1][0]
    return text[:last_start].strip() or text.rpartition(" ")[0] + "…"
