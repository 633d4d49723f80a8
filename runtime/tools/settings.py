"""Which tools the reasoner has, and how long work is cut up."""

from nca.memory_store.records import Record


class ToolSettings(Record):
    pass


class TaskSettings(Record):
    pass
