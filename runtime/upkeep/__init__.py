"""Work that is owed on a memory, done while nobody waits for it."""
