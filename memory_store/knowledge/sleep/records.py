"""What sleep hands to other processes."""

from datetime import datetime
from typing import Literal

from nca.memory_store.records import Record

InsightKind = Literal["theme", "story", "lesson", "decision"]


class Insight(Record):
    """Something drawn from messages said between `start` and `end`. `sources` are their ids.

    `title` names a theme; for the story it is the period that a line tells of.
    """

    id: str
    kind: InsightKind
    title: str
    text: str
    start: datetime
    end: datetime
    # From 0 to 1. It orders insights of one kind.
    weight: float
    # Who worded it: rules, a model, or the user in a correction.
    producer: str
    sources: tuple[str, ...]
