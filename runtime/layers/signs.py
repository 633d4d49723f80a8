"""What a layer shows of itself, and the state that follows from that."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from nca.memory_store.storage.tally import MOST_COUNTED
from nca.runtime.layers.census import Census, PastTurn
from nca.runtime.layers.records import State
from nca.runtime.loop.records import TurnDetails
from nca.runtime.settings import Settings

ACTIVE_WITHIN = timedelta(minutes=10)


@dataclass(frozen=True)
class Sign:
    """With no `last` and no `state`, the layer has had nothing to work on."""

    reading: str
    last: datetime | None = None
    state: State | None = None

    def state_at(self, now: datetime) -> State:
        if self.state:
            return self.state
        if self.last is None:
            return "absent"
        return "active" if now - self.last <= ACTIVE_WITHIN else "idle"


Reader = Callable[[Census, Settings], Sign]

NO_TURN = Sign("no turn yet")


def switched_off(setting: str) -> Sign:
    return Sign(f"switched off by {setting}", state="off")


def counted(number: int, one: str, many: str = "") -> str:
    figure = f"{number:,}{'+' * (number >= MOST_COUNTED)}" if number else "no"
    return f"{figure} {one if number == 1 else many or f'{one}s'}"


def newest(*moments: datetime | None) -> datetime | None:
    return max(filter(None, moments), default=None)


def turns_with(census: Census, test: Callable[[TurnDetails], object]) -> list[PastTurn]:
    return [turn for turn in census.turns if test(turn.workings)]


def share(some: list[PastTurn], census: Census) -> str:
    return f"{len(some)} of {counted(len(census.turns), 'recent turn')}"
