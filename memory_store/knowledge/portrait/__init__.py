"""A memory as the entries of a MEMORY.md, in the neocortex.md format."""
