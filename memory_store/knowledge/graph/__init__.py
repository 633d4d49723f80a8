"""What is derived from traces: entities, facts, causes, episodes and feeling."""
