"""When each drive acts, and how outcomes are learned from."""

from pydantic import PositiveFloat

from nca.memory_store.records import Record


class DriveSettings(Record):
    # Background work pauses at this temperature, or with less of a GPU's memory free than this.
    gpu_hot_celsius: PositiveFloat = 85
    gpu_least_free_mb: PositiveFloat = 100


class RegulationSettings(Record):
    pass
