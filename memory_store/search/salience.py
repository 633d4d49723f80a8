"""How readily a trace comes to mind: NTAS over days, tiers over months."""

from collections.abc import Sequence
from datetime import datetime
from math import exp, log

from nca.memory_store.clock import DAY, HOUR
from nca.memory_store.records import Record
from nca.memory_store.settings import Ntas

TOP_TIER = 5
PROMOTE_AFTER_REFERENCES = 3
PROMOTE_WITHIN_DAYS = 7
DEMOTE_AFTER_DAYS = 30
# The least salience in each tier.
TIER_FLOORS = (0.0, 0.01, 0.03, 0.1, 0.25)


class Use(Record):
    """What salience is computed from. `retrievals` is in order of time."""

    said_at: datetime
    weight: float
    retrievals: tuple[datetime, ...] = ()
    flashbulb: bool = False

    def until(self, now: datetime) -> Sequence[datetime]:
        return [moment for moment in self.retrievals if moment <= now]


def tier(use: Use, now: datetime) -> int:
    """W1 to W5, replayed from the retrievals so that it is right for any moment."""
    if use.flashbulb:
        return TOP_TIER

    def after_neglect(level: int, since: datetime, until: datetime) -> int:
        return max(1, level - int(max(0.0, (until - since) / DAY) // DEMOTE_AFTER_DAYS))

    level, last = 1, use.said_at
    streak: list[datetime] = []
    for moment in use.until(now):
        level, last = after_neglect(level, last, moment), moment
        streak = [m for m in streak if (moment - m) / DAY < PROMOTE_WITHIN_DAYS] + [moment]
        if len(streak) >= PROMOTE_AFTER_REFERENCES:
            level, streak = min(TOP_TIER, level + 1), []
    return after_neglect(level, last, now)


def salience(use: Use, now: datetime, ntas: Ntas) -> float:
    """From 0 to 1."""
    retrievals = use.until(now)
    idle_hours = max(0.0, (now - max([use.said_at, *retrievals[-1:]])) / HOUR)
    # Summed as logarithms: the boost alone would overflow for a trace used for years.
    exponent = log(use.weight) + idle_hours * log(ntas.decay) + len(retrievals) * log(ntas.boost)
    floor = 0.0 if ntas.strict else TIER_FLOORS[tier(use, now) - 1]
    return max(floor, exp(min(0.0, exponent)))
