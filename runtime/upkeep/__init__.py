"""Work outside a turn: background jobs, and model calls that are made only on request."""
