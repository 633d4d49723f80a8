"""The commands that rebuild the small models shipped in `memory_store/text`."""
