"""People, places and things: their names, what relates them, and what led to what."""
