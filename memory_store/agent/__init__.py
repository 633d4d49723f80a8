"""What the agent's loop reads and writes: turns, tool calls, tasks, and what subminds study."""
