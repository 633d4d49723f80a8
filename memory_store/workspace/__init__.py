"""Working memory: what a conversation or a task has in hand, and what was pruned from it."""
