from nca.memory_store.records import Record


class SearchSettings(Record):
    pass
