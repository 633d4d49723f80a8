"""When each drive acts, and which kinds of self-regulation are on."""

from pydantic import PositiveFloat, PositiveInt

from nca.memory_store.records import Record


class DriveSettings(Record):
    # Background work pauses at this temperature, or with less of a GPU's memory free than this.
    gpu_hot_celsius: PositiveFloat = 85
    gpu_least_free_mb: PositiveFloat = 100
    check_in_hours: PositiveFloat = 48
    # For each user. From four fifths of it, the light model answers.
    daily_tokens: PositiveInt | None = None


class RegulationSettings(Record):
    arousal: bool = True
    routing: bool = True
    calibration: bool = True
    mirror: bool = True
