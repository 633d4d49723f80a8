"""Tools: where they come from, whether a call may run, and running it."""
