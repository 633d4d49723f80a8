"""The map as clients get it."""

from datetime import datetime
from typing import Literal

from nca.memory_store.records import Record
from nca.runtime.executive.regulation.drives import Drive

State = Literal["active", "idle", "strained", "off", "absent"]
Job = Literal["perceive", "hold", "remember", "understand", "act", "regulate"]


class Layer(Record):
    """`reading` is for people, and quotes nothing that was said."""

    number: int
    name: str
    job: Job
    state: State
    reading: str
    last_active: datetime | None


class LayerMap(Record):
    layers: tuple[Layer, ...]
    drives: tuple[Drive, ...]
