"""One user's SQLite file: its schema, the log of messages, turns and pending work."""
