"""The formats that can be imported. Each turns a file into the records of our own export."""

# A file, or a record of a JSON file, goes to the first of these that recognises it.
FORMATS = [
    "nca.memory_store.transfer.formats.chatgpt:ChatGpt",
    "nca.memory_store.transfer.formats.claude:Claude",
    "nca.memory_store.transfer.formats.mem0:Mem0",
    "nca.memory_store.transfer.formats.nca:Nca",
    "nca.memory_store.transfer.formats.messages:Messages",
    "nca.memory_store.transfer.formats.memory_md:MemoryMd",
    "nca.memory_store.transfer.formats.memory_md:Notes",
]
