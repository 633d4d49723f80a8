"""When pruned text moves on, and how much disk a memory insists on."""

from pydantic import NonNegativeFloat, PositiveFloat

from nca.memory_store.records import Record


class RecyclingSettings(Record):
    stage_minutes: PositiveFloat = 30
    flush_minutes: PositiveFloat = 60
    idle_minutes: PositiveFloat = 60


class DiskSettings(Record):
    warn_mb: NonNegativeFloat = 500
    # New messages are refused under this, which leaves room to finish turns and to forget.
    refuse_mb: NonNegativeFloat = 50
