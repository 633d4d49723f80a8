from nca.memory_store.records import Record


class UnderstandingSettings(Record):
    pass
