"""One user's memory as asynchronous code sees it, in this process or on a shard.

`await memory.turns.close(...)` sends the name `turns.close` and the arguments. The signatures are
in `memory.pyi`, so that a caller is type-checked and yet never loads the store.
"""


class Memory:
    """`AsyncMemoryStore` is one, and so is what `Service.memory` gives."""
