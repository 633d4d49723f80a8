"""Ray actors: thin shells around plain Python, one process each."""
