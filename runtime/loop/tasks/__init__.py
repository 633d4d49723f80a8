"""Long work: planned, done in segments, checkpointed, and shared among sub-agents."""
