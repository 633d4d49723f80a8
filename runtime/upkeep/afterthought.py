"""A cognition block for a turn that spoke without one, written only when somebody asks."""

from typing import TYPE_CHECKING

from pydantic import Field

from nca.memory_store.jobs import Memory
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.records import Record
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.sentences import sentences
from nca.memory_store.turns import Turns
from nca.runtime.loop.records import Deliberation

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

FIELD_CHARACTERS = 160


class Afterthought(Record):
    thoughts: str = Field(max_length=FIELD_CHARACTERS)
    reasoning: str = Field(max_length=FIELD_CHARACTERS)
    self_criticism: str = Field(max_length=FIELD_CHARACTERS)
    emotional_assessment: str = Field(max_length=FIELD_CHARACTERS)


async def write_afterthought(id: str, conversation: str | None, memory: Memory, ask: Ask) -> None:
    turn, epoch = await memory.run(_turn_named, id, conversation)
    if turn.message and turn.reply and not turn.deliberation:
        said = {"message": quoted(turn.message.text, 400), "reply": quoted(turn.reply.text, 400)}
        afterthought = await ask("deliberation", Afterthought, **said)
        whole = {name: _without_stump(text) for name, text in afterthought}
        await memory.run(_record, turn.key, epoch, Deliberation(**whole, written_afterwards=True))


def _without_stump(text: str) -> str:
    """The length limit cuts a model off wherever it has got to."""
    if len(text) < FIELD_CHARACTERS:
        return text
    last_start = sentences(text)[-1][0]
    return text[:last_start].strip() or text.rpartition(" ")[0] + "…"


def _turn_named(parts: "Parts", id: str, conversation: str | None) -> tuple[TurnRow, int]:
    with parts.db.snapshot():
        return Turns(parts).find(id, conversation), parts.db.version().epoch


def _record(parts: "Parts", key: int, epoch: int, deliberation: Deliberation) -> None:
    """Dropped if anything was forgotten since the turn was read, for it may repeat that."""
    with parts.db.write():
        if parts.db.version().epoch == epoch:
            Turns(parts).set_deliberation(key, deliberation)
