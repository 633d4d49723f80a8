"""What sleep makes of a memory with no chat model, and where it keeps it."""
