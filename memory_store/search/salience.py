"""How readily a trace comes to mind: NTAS over days, tiers over months."""

from collections.abc import Sequence
from datetime import datetime
from math import exp, log

from pydantic import Field

from nca.memory_store.clock import DAY, HOUR
from nca.memory_store.records import Record

TOP_TIER = 5


class Ntas(Record):
    decay: float = Field(default=0.995, gt=0, le=1)
    boost: float = Field(default=1.15, ge=1)
    dormant_below: float = Field(default=0.05, ge=0, le=1)
    # The most that salience moves a score, up or down.
    prior: float = Field(default=0.1, ge=0, le=1)
    # The literal rule, for comparison: relevance times salience, and dormant means gone.
    strict: bool = False


class Tiers(Record):
    promote_after_references: int = Field(default=3, ge=1)
    promote_within_days: float = Field(default=7, gt=0)
    demote_after_days: float = Field(default=30, gt=0)
    floors: tuple[float, float, float, float, float] = (0.0, 0.01, 0.03, 0.1, 0.25)


class Use(Record):
    """What salience is computed from. `retrievals` is in order of time."""

    said_at: datetime
    weight: float
    retrievals: tuple[datetime, ...] = ()
    flashbulb: bool = False

    def until(self, now: datetime) -> Sequence[datetime]:
        return [moment for moment in self.retrievals if moment <= now]


def tier(use: Use, now: datetime, rules: Tiers) -> int:
    """W1 to W5, replayed from the retrievals so that it is right for any moment."""
    if use.flashbulb:
        return TOP_TIER

    def after_neglect(level: int, since: datetime, until: datetime) -> int:
        return max(1, level - int(max(0.0, (until - since) / DAY) // rules.demote_after_days))

    level, last = 1, use.said_at
    streak: list[datetime] = []
    for moment in use.until(now):
        level, last = after_neglect(level, last, moment), moment
        streak = [m for m in streak if (moment - m) / DAY < rules.promote_within_days] + [moment]
        if len(streak) >= rules.promote_after_references:
            level, streak = min(TOP_TIER, level + 1), []
    return after_neglect(level, last, now)


def salience(use: Use, now: datetime, ntas: Ntas, tiers: Tiers) -> float:
    """From 0 to 1."""
    retrievals = use.until(now)
    idle_hours = max(0.0, (now - max([use.said_at, *retrievals[-1:]])) / HOUR)
    # Summed as logarithms: the boost alone would overflow for a trace used for years.
    exponent = log(use.weight) + idle_hours * log(ntas.decay) + len(retrievals) * log(ntas.boost)
    floor = 0.0 if ntas.strict else tiers.floors[tier(use, now, tiers) - 1]
    return max(floor, exp(min(0.0, exponent)))
