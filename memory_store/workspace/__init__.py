"""Working memory: what conversations and tasks are in the middle of, and what work has taught."""
