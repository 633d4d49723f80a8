"""What a layer shows of itself, and the state that follows from that."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from nca.memory_store.storage.tally import MOST_COUNTED
from nca.runtime.layers.snapshot import PastTurn, Snapshot
from nca.runtime.loop.records import TurnDetails
from nca.runtime.settings import Settings

State = Literal["active", "idle", "strained", "off", "absent"]

ACTIVE_WITHIN = timedelta(minutes=10)


@dataclass(frozen=True)
class Reading:
    """With no `last` and no `state`, the layer has had nothing to work on."""

    text: str
    last: datetime | None = None
    state: State | None = None

    def state_at(self, now: datetime) -> State:
        if self.state:
            return self.state
        if self.last is None:
            return "absent"
        return "active" if now - self.last <= ACTIVE_WITHIN else "idle"


Read = Callable[[Snapshot, Settings], Reading]

NO_TURN = Reading("no turn yet")


def switched_off(setting: str) -> Reading:
    return Reading(f"switched off by {setting}", state="off")


def counted(number: int, one: str, many: str = "") -> str:
    figure = f"{number:,}{'+' * (number >= MOST_COUNTED)}" if number else "no"
    return f"{figure} {one if number == 1 else many or f'{one}s'}"


def newest(*moments: datetime | None) -> datetime | None:
    return max(filter(None, moments), default=None)


def turns_with(snapshot: Snapshot, test: Callable[[TurnDetails], object]) -> list[PastTurn]:
    return [turn for turn in snapshot.turns if test(turn.details)]


def share(some: list[PastTurn], snapshot: Snapshot) -> str:
    return f"{len(some)} of {counted(len(snapshot.turns), 'recent turn')}"
