"""The numbers that shape sleep and the portrait, with their defaults."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from nca.memory_store.records import Record

Depth = Literal["light", "deep", "full"]


class Cycle(Record):
    every_days: PositiveFloat
    # How many of the user's newest messages are searched for themes. None is all of them.
    reach: PositiveInt | None
    model_calls: int = Field(ge=0)


class SleepSettings(Record):
    scheduled: bool = True
    # A scheduled sleep waits until nothing has been stored for this long.
    quiet_minutes: float = Field(default=10, ge=0)
    light: Cycle = Cycle(every_days=1, reach=2000, model_calls=24)
    deep: Cycle = Cycle(every_days=7, reach=20_000, model_calls=48)
    full: Cycle = Cycle(every_days=30, reach=None, model_calls=72)
    theme_traces: int = Field(default=3, ge=2)
    theme_conversations: PositiveInt = 2
    # The mean cosine between a theme's traces, once what all traces share is taken out.
    theme_likeness: float = Field(default=0.2, gt=0, le=1)
    most_themes: PositiveInt = 60

    def cycle(self, depth: Depth) -> Cycle:
        return {"light": self.light, "deep": self.deep, "full": self.full}[depth]


class PortraitSettings(Record):
    target_tokens: int = Field(default=10_000, ge=500)
    # Only lines that the user wrote may take a MEMORY.md past the target, up to this.
    max_tokens: int = Field(default=15_000, ge=500)
    max_entries: PositiveInt = 300
    gist_tokens: int = Field(default=50, ge=10)
    prune_after_days: PositiveFloat = 90
    compress_after_days: PositiveFloat = 30
    compress_under_accesses: int = Field(default=3, ge=0)
