"""What a submind is given: a finished turn, and a read-only view of the memory before it."""

from datetime import datetime

from nca.memory_store.agent.sentences import Remark, Sentence
from nca.memory_store.memory import Memory
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.turns import TurnRow
from nca.runtime.loop.records import TurnDetails
from nca.subminds.contract import Cue, Exchange, FinishedTurn

EARLIER_EXCHANGES = 6


async def finished_turn(memory: Memory, key: int) -> tuple[FinishedTurn, int] | None:
    """With the epoch that it was read in. None if it has gone, or no model had a part in it."""
    rows, epoch = await memory.remarks.turns_up_to(key, EARLIER_EXCHANGES + 1)
    turns = [(row, TurnDetails.stored(row.inspection)) for row in rows]
    if not turns or (exchange := _exchange(*turns[-1])) is None:
        return None
    *earlier, (row, details) = turns
    finished = FinishedTurn(
        **dict(exchange),
        number=row.number,
        mode=details.mode,
        hits=details.hits,
        used_tools=any(one.calls for _, one in turns),
        earlier=tuple(filter(None, (_exchange(*one) for one in earlier))),
    )
    return finished, epoch


def _exchange(turn: TurnRow, details: TurnDetails) -> Exchange | None:
    if turn.state != "done" or turn.message is None or details.perception is None:
        return None
    reply = turn.reply.text if turn.reply else ""
    return Exchange(message=turn.message, reply=reply, percept=details.perception)


class SubmindView:
    """One submind's `MemoryView`, as of one message."""

    def __init__(self, memory: Memory, message: LoggedMessage, submind: str) -> None:
        self._remarks = memory.remarks
        self._message = message
        self._submind = submind

    async def read(self, text: str) -> list[Sentence]:
        return await self._remarks.read(text)

    async def like(self, text: str) -> list[Remark]:
        return await self._remarks.like(self._message, text)

    async def word_likeness(self, one: str, other: str) -> float:
        return await self._remarks.word_likeness(one, other)

    async def naming(self, name: str) -> list[Remark]:
        return await self._remarks.naming(self._message, name)

    async def lately(self, since: datetime) -> list[Remark]:
        return await self._remarks.lately(self._message, since)

    async def due(self, since: datetime, until: datetime, near: str) -> list[Remark]:
        return await self._remarks.due(self._message, since, until, near)

    async def raised(self, since: datetime) -> list[Cue]:
        stored = await self._remarks.cues_since(self._message, since)
        cues = (cue for one in stored for cue in TurnDetails.stored({"cues": one}).cues)
        return [cue for cue in cues if cue.submind == self._submind]
