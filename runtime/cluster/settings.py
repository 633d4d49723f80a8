"""How many of each actor there are."""

from nca.memory_store.records import Record


class ClusterSettings(Record):
    pass
