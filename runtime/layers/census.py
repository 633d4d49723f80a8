"""What the map is drawn from, read beside the user's file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from nca.memory_store.agent.activity import UserActivity
from nca.memory_store.browsing.counts import Counts, Tallies
from nca.memory_store.knowledge.directives import Length
from nca.memory_store.workspace import outcomes
from nca.memory_store.workspace.items import Halt, Scratchpad, Step, Task
from nca.memory_store.workspace.procedures import Advice
from nca.runtime.executive.regulation import style
from nca.runtime.executive.regulation.drives import Drive, read_drives
from nca.runtime.loop.records import TurnDetails
from nca.runtime.models.gpu.nvml import Gpu
from nca.runtime.settings import DriveSettings
from nca.subminds.contract import Percept

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

TURNS_READ = 20
ITEMS_READ = 100


class PastTurn(NamedTuple):
    at: datetime
    conversation: str
    opening: str
    percept: Percept
    workings: TurnDetails


@dataclass(frozen=True)
class Census(Tallies):
    now: datetime
    drives: tuple[Drive, ...]
    # Newest first.
    turns: tuple[PastTurn, ...]
    # Of the latest turn's conversation.
    pad: Scratchpad | None
    tasks: tuple[Task, ...]
    halts: tuple[Halt, ...]
    latest_step: Step | None
    know_how: Advice
    wish: Length | None
    verdicts: tuple[outcomes.Outcome, ...]
    expected: outcomes.Expectations


def take_census(
    parts: "Parts", gpus: Sequence[Gpu], drives: DriveSettings, pruned_from: float
) -> Census:
    db, now = parts.db, parts.clock()
    counts = Counts(parts.knowledge, parts.workspace)
    with db.snapshot():
        turns = tuple(_turns(counts))
        return Census(
            now=now,
            drives=tuple(
                read_drives(
                    UserActivity(parts.knowledge, parts.workspace).current(),
                    gpus,
                    drives,
                    pruned_from,
                )
            ),
            turns=turns,
            **vars(counts.tallies()),
            pad=parts.workspace.scratchpads.get(turns[0].conversation) if turns else None,
            tasks=tuple(parts.workspace.items.find(Task, limit=ITEMS_READ)),
            halts=tuple(parts.workspace.items.find(Halt, limit=ITEMS_READ)),
            latest_step=next(iter(parts.workspace.items.find(Step, limit=1)), None),
            know_how=parts.workspace.procedures.all(),
            verdicts=tuple(parts.workspace.outcomes.all()),
            expected=parts.workspace.outcomes.expectations(),
        )


def _turns(counts: Counts) -> Iterator[PastTurn]:
    for at, conversation, opening, stored in counts.latest_turns(TURNS_READ, style.READ_CHARACTERS):
        if (workings := TurnDetails.stored(stored)).perception:
            # The hits' texts need not cross to the caller.
            light = workings.model_copy(update={"hits": ()})
            yield PastTurn(at, conversation, opening, workings.perception, light)
