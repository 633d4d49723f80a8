"""What is derived from traces: entities, facts, episodes and themes."""
