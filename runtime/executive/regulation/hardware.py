"""The GPU drive: heat or a full card pauses background work."""

import time
from collections.abc import Callable, Sequence

from nca.runtime.executive.regulation.levels import ACTS_AT, level
from nca.runtime.models.gpu.nvml import Gpu, gpus
from nca.runtime.settings import DriveSettings

COOL_CELSIUS = 40
READING_SECONDS = 2


def gpu_level(devices: Sequence[Gpu], settings: DriveSettings) -> float | None:
    """From 0 to 10, for the device that is worst off. None if there is none."""
    span = max(1.0, settings.gpu_hot_celsius - COOL_CELSIUS)
    heat = [(gpu.celsius - COOL_CELSIUS) / span for gpu in devices if gpu.celsius is not None]
    # By what is left, since a model server takes most of a card even when it is idle.
    fullness = [settings.gpu_least_free_mb * 1e6 / max(1, gpu.free_bytes) for gpu in devices]
    return level(max(heat + fullness)) if devices else None


class GpuWatch:
    def __init__(self, settings: DriveSettings, read: Callable[[], Sequence[Gpu]] = gpus) -> None:
        self._settings = settings
        self._read = read
        self._level: float | None = 0.0
        self._next_reading = 0.0

    def strained(self) -> bool:
        if self._level is not None and time.monotonic() >= self._next_reading:
            self._level = gpu_level(self._read(), self._settings)
            self._next_reading = time.monotonic() + READING_SECONDS
        return (self._level or 0) >= ACTS_AT
