"""What the map is drawn from: one user's memory and drives at one moment."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from nca.memory_store.browsing.counts import Overview, TurnSummary
from nca.memory_store.memory import Memory
from nca.runtime.executive.regulation import style
from nca.runtime.executive.regulation.drives import Drive, read_drives
from nca.runtime.loop.records import TurnDetails
from nca.runtime.models.gpu.nvml import Gpu
from nca.runtime.settings import Settings
from nca.subminds.contract import Percept

TURNS_READ = 20


class PastTurn(NamedTuple):
    at: datetime
    conversation: str
    opening: str
    percept: Percept
    details: TurnDetails


@dataclass(frozen=True)
class Snapshot(Overview):
    drives: tuple[Drive, ...]
    # Newest first.
    turns: tuple[PastTurn, ...]


async def take_snapshot(
    memory: Memory, settings: Settings, gpus: Sequence[Gpu], free_mb: float | None
) -> Snapshot:
    """`free_mb` is for a memory with no messages, which may have no file whose disk to measure."""
    overview, activity = await asyncio.gather(
        memory.counts.overview(TURNS_READ, style.READ_CHARACTERS), memory.activity.current()
    )
    if free_mb is not None and not overview.messages.number:
        activity = activity.model_copy(update={"free_mb": free_mb})
    drives = read_drives(activity, gpus, settings.drives, settings.context.pruning.trim_at)
    turns = _perceived(overview.latest_turns)
    return Snapshot(**vars(overview), drives=tuple(drives), turns=tuple(turns))


def _perceived(turns: Iterable[TurnSummary]) -> Iterator[PastTurn]:
    for at, conversation, opening, stored in turns:
        if (details := TurnDetails.stored(stored)).perception:
            yield PastTurn(at, conversation, opening, details.perception, details)
