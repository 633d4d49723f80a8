"""The numbers that shape understanding, with their defaults."""

from pydantic import Field

from nca.memory_store.records import Record


class UnderstandingSettings(Record):
    # A claim that is less confident than a standing fact by more than this does not retire it.
    confidence_margin: float = Field(default=0.25, ge=0, le=1)
    # How much activation crosses a stated relation, and how much a mere mention in one message.
    relation_strength: float = Field(default=0.9, gt=0, le=1)
    co_mention_strength: float = Field(default=0.7, gt=0, le=1)
    # An entity with this many mentions or neighbours passes half its activation to each.
    hub_size: int = Field(default=12, ge=2)
    # A longer silence ends an episode.
    episode_gap_minutes: float = Field(default=30, gt=0)
    # Cosines: a message less like its episode starts a new one; closer episodes share a cluster.
    topic_shift_below: float = Field(default=0.2, ge=-1, le=1)
    same_topic_above: float = Field(default=0.45, ge=-1, le=1)
