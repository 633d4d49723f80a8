"""The five drives, as they stand for one user. Each takes effect at 8 of 10."""

from collections.abc import Sequence
from typing import Literal

from nca.memory_store.agent.records import Activity
from nca.memory_store.clock import HOUR
from nca.memory_store.records import Record
from nca.memory_store.settings import DiskSettings
from nca.runtime.models.gpu.nvml import Gpu
from nca.runtime.models.gpu.strain import gpu_pressure
from nca.runtime.settings import DriveSettings

ACTS_AT = 8.0
HIGHEST = 10.0


class Drive(Record):
    """`level` is None where there is nothing to measure, such as with no GPU."""

    name: Literal["context", "gpu", "disk", "contact", "budget"]
    level: float | None
    reading: str
    effect: str

    @property
    def is_acting(self) -> bool:
        return (self.level or 0) >= ACTS_AT


def level(pressure: float) -> float:
    """From 0 to 10, for a pressure that is 1 where the drive takes effect."""
    return min(HIGHEST, max(0.0, ACTS_AT * pressure))


def budget_level(spent: int, settings: DriveSettings) -> float | None:
    return settings.daily_tokens and min(HIGHEST, HIGHEST * spent / settings.daily_tokens)


def is_budget_low(spent: int, settings: DriveSettings) -> bool:
    return (budget_level(spent, settings) or 0) >= ACTS_AT


def disk_level(free: float, settings: DiskSettings) -> float:
    """8 where it warns, and 10 where it refuses."""
    if free >= settings.warn_mb:
        return level(settings.warn_mb / max(1.0, free))
    left = (free - settings.refuse_mb) / max(1.0, settings.warn_mb - settings.refuse_mb)
    return HIGHEST - (HIGHEST - ACTS_AT) * max(0.0, left)


def read_drives(
    activity: Activity, gpus: Sequence[Gpu], settings: DriveSettings, pruned_from: float
) -> list[Drive]:
    """`pruned_from` is the share of the window at which pruning begins."""
    used, free, spent = activity.window_used, activity.free_mb, activity.spent
    hours = None if activity.silence is None else max(0.0, activity.silence / HOUR)
    allowed = f" of {settings.daily_tokens:,}" if settings.daily_tokens else ", and no budget"
    return [
        Drive(
            name="context",
            level=None if used is None else level(used / pruned_from),
            reading="no turn yet" if used is None else f"{used:.0%} of the window, before pruning",
            effect="prunes old tool results",
        ),
        Drive(
            name="gpu",
            level=None if (strain := gpu_pressure(gpus, settings)) is None else level(strain),
            reading="; ".join(map(_described, gpus)) or "no GPU",
            effect="pauses background work",
        ),
        Drive(
            name="disk",
            level=disk_level(free, activity.disk),
            reading=f"{free / 1000:,.1f} GB free",
            effect="warns, and at 10 refuses new messages",
        ),
        Drive(
            name="contact",
            level=None if hours is None else level(hours / settings.check_in_hours),
            reading="no message yet" if hours is None else f"{hours:,.0f} h since the last message",
            effect="offers a check-in",
        ),
        Drive(
            name="budget",
            level=budget_level(spent, settings),
            reading=f"{spent:,} tokens today{allowed}",
            effect="prefers the light model",
        ),
    ]


def _described(gpu: Gpu) -> str:
    heat = "" if gpu.celsius is None else f"{gpu.celsius} °C, "
    return f"{gpu.name}: {heat}{gpu.free_bytes / 1e9:.1f} of {gpu.total_bytes / 1e9:.0f} GB free"
