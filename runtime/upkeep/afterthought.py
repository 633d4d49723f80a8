"""What a turn that spoke first still owes: its deliberation, and perception's model pass."""

from typing import TYPE_CHECKING

from pydantic import Field

from nca.memory_store.language.excerpts import quoted
from nca.memory_store.language.sentences import sentences
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.turns import TurnRow, Turns
from nca.runtime.loop.records import Deliberation, Workings
from nca.runtime.perception.refinement import refine
from nca.runtime.upkeep.leasing import work_on_next
from nca.subminds.contract import Ask, Memory

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

FIELD_CHARACTERS = 160


class Afterthought(Record):
    thoughts: str = Field(max_length=FIELD_CHARACTERS)
    reasoning: str = Field(max_length=FIELD_CHARACTERS)
    self_criticism: str = Field(max_length=FIELD_CHARACTERS)
    emotional_assessment: str = Field(max_length=FIELD_CHARACTERS)


async def reflect_on_next(memory: Memory, ask: Ask) -> bool:
    async def reflect(reply: LoggedMessage) -> None:
        for turn, epoch in await memory.run(_turn_of, reply.seq):
            await _deliberate(turn, epoch, memory, ask)
            await _perceive_again(turn, epoch, memory, ask)

    return await work_on_next(memory, "deliberate", reflect)


async def deliberate_now(id: str, conversation: str | None, memory: Memory, ask: Ask) -> None:
    """For someone who wants to read the block without waiting for an idle moment."""
    turn, epoch = await memory.run(_turn_named, id, conversation)
    await _deliberate(turn, epoch, memory, ask)


async def _deliberate(turn: TurnRow, epoch: int, memory: Memory, ask: Ask) -> None:
    if turn.message and turn.reply and not turn.deliberation:
        said = {"message": quoted(turn.message.text, 400), "reply": quoted(turn.reply.text, 400)}
        afterthought = await ask("deliberation", Afterthought, **said)
        whole = {name: _without_stump(text) for name, text in afterthought}
        await memory.run(_record, turn.key, epoch, Deliberation(**whole))


async def _perceive_again(turn: TurnRow, epoch: int, memory: Memory, ask: Ask) -> None:
    workings = Workings.stored(turn.inspection)
    percept = workings.perception
    if turn.message and percept and not percept.refined and percept.kind != "pleasantry":
        previous = await memory.run(_said_before, turn.message)
        refined = await refine(percept, turn.message.text, previous, ask)
        await memory.run(
            _record, turn.key, epoch, workings.model_copy(update={"perception": refined})
        )


def _without_stump(text: str) -> str:
    """The length limit cuts a model off wherever it has got to."""
    if len(text) < FIELD_CHARACTERS:
        return text
    last_start = sentences(text)[-1][0]
    return text[:last_start].strip() or text.rpartition(" ")[0] + "…"


def _turn_of(parts: "Parts", seq: int) -> list[tuple[TurnRow, int]]:
    with parts.db.snapshot():
        return [(turn, parts.db.version().epoch) for turn in Turns(parts).of_messages([seq])]


def _turn_named(parts: "Parts", id: str, conversation: str | None) -> tuple[TurnRow, int]:
    with parts.db.snapshot():
        return Turns(parts).find(id, conversation), parts.db.version().epoch


def _said_before(parts: "Parts", message: LoggedMessage) -> str:
    return "".join(earlier.text for earlier in parts.log.before(message, 1))


def _record(parts: "Parts", key: int, epoch: int, value: Deliberation | Workings) -> None:
    """Dropped if anything was forgotten since the turn was read, for it may repeat that."""
    with parts.db.write():
        if parts.db.version().epoch == epoch:
            unspoken = isinstance(value, Deliberation)
            Turns(parts).annotate(key, "deliberation" if unspoken else "inspection", value)
