"""A history read back from the log, for a client that holds no copy of it."""

from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.turns import Turns


def branch_to(parts: Parts, turn_id: str, most_turns: int) -> list[LoggedMessage]:
    """What was said in that turn and in those that led to it, oldest first."""
    turns, branch = Turns(parts), list[TurnRow]()
    with parts.db.snapshot():
        turn: TurnRow | None = turns.find(turn_id)
        while turn and len(branch) < most_turns:
            branch.append(turn)
            turn = turns.get(turn.parent)
    told = [turn for turn in reversed(branch) if turn.message]
    return [message for turn in told for message in (turn.message, turn.reply) if message]
