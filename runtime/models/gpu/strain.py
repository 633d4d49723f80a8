"""Whether a GPU is too hot or too full for background work."""

import time
from collections.abc import Callable, Sequence

from nca.runtime.models.gpu.nvml import Gpu, gpus
from nca.runtime.settings import DriveSettings

COOL_CELSIUS = 40
READING_SECONDS = 2


def gpu_pressure(devices: Sequence[Gpu], settings: DriveSettings) -> float | None:
    """Of the device that is worst off, where 1 is its limit. None if there is no device."""
    span = max(1.0, settings.gpu_hot_celsius - COOL_CELSIUS)
    heat = [(gpu.celsius - COOL_CELSIUS) / span for gpu in devices if gpu.celsius is not None]
    # By what is left, since a model server takes most of a card even when it is idle.
    fullness = [settings.gpu_least_free_mb * 1e6 / max(1, gpu.free_bytes) for gpu in devices]
    return max(heat + fullness, default=None)


class GpuWatch:
    def __init__(self, settings: DriveSettings, read: Callable[[], Sequence[Gpu]] = gpus) -> None:
        self._settings = settings
        self._read = read
        self._pressure: float | None = 0.0
        self._next_reading = 0.0

    def strained(self) -> bool:
        """A machine with no GPU is asked only once."""
        if self._pressure is not None and time.monotonic() >= self._next_reading:
            self._pressure = gpu_pressure(self._read(), self._settings)
            self._next_reading = time.monotonic() + READING_SECONDS
        return (self._pressure or 0) >= 1
